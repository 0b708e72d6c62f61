#pragma once

// How elements travel between a worker and its runner.
//
// A runner needs to see only keys and groups, so an element goes as Beam bytes that hold Joist's
// encoding of it, and a KV as a pair of such. Rows that another SDK reads have Beam's row coder.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/error.h"
#include "joist/exec/block_store.h"
#include "joist/exec/emitter.h"

namespace joist::portable {

// A coder as the runner describes it, which may differ from the one that was submitted.
struct WireCoder {
  enum Kind { kSized, kRow, kKv, kIterable, kDouble, kGlobalWindow, kIntervalWindow };

  // Passes over one value, and gives its bytes.
  std::string_view Skip(ByteReader& in) const;

  Kind kind = kSized;
  Schema schema;  // Of a row, or of the row within a length prefix.
  std::vector<WireCoder> parts;
};

// Whether Joist encodes it as Beam does bytes, so that it travels as it is.
bool IsString(const ElementType& type);

// The type of elements that only pass through a stage, and stay as they came.
struct Verbatim {
  std::string bytes;
};

// Gives the pages of a group that the runner has kept back.
using FetchPages = std::function<void(std::string_view token,
                                      const std::function<void(std::string_view)>& on_page)>;

// Reads and writes the values of one collection.
class ValueCodec {
 public:
  enum class Shape {
    kVerbatim,
    kPlain,   // Joist's encoding is the runner's, as for a string.
    kWhole,   // Sized.
    kKeyed,   // A sized key and a sized value.
    kGroup,   // A sized key and an iterable of sized values.
    kPaired,  // A splittable step's element, its first restriction, and the one to process.
    kPiece,   // The same, with a size.
  };

  // One value, not yet decoded.
  struct Parts {
    std::string_view key;
    std::string_view value;
    std::string_view token;  // For the rest of a group.
    std::string_view first;  // A piece's first restriction.
  };

  // Throws Error when the coder does not suit the collection. `offsets` says that the
  // restrictions are OffsetRanges.
  ValueCodec(WireCoder coder, const Collection& collection, bool offsets = false);

  // Throws Error when the bytes end first.
  Parts Parse(ByteReader& in) const;
  // Joist's encoding of a value that is not a group. It may be put in `buffer`.
  std::string_view Encoded(const Parts& parts, std::string& buffer) const;

  void Write(const AnyBatch& batch, std::size_t index, ByteWriter& scratch, ByteWriter& out) const;
  // Runners key a piece by its element and first restriction, so a residual must repeat both.
  void Write(const Parts& parts, ByteWriter& out) const;

  Shape shape() const { return shape_; }
  const Collection& collection() const { return *collection_; }

 private:
  WireCoder coder_;
  const Collection* collection_;
  Shape shape_;
  bool offsets_;
};

// With what goes before each value: its timestamp, windows and pane.
struct ElementCodec {
  void WriteHeader(const Meta& meta, ByteWriter& out) const;

  ValueCodec value;
  bool global_window = true;
};

void WriteWindow(Window window, bool global, ByteWriter& out);
Window ReadWindow(bool global, ByteReader& in);
// Into an empty list.
void ReadWindows(bool global, ByteReader& in, std::vector<Window>& windows);

// Joins blocks that the runner may have cut anywhere.
class Reassembler {
 public:
  // `consume` takes whole items from the front of its reader, and leaves the rest.
  void Add(std::string_view block, const std::function<void(ByteReader&)>& consume);
  // Throws Error if a part of an item is left.
  void Finish(const std::function<void(ByteReader&)>& consume);

 private:
  std::string held_;
  std::size_t tried_ = 0;  // The size at which `held_` was last found too short.
};

// Calls `read`, which throws Error if the bytes end too soon. Then gives false, with `in` as it
// was.
template <typename Read>
bool TryRead(ByteReader& in, const Read& read) {
  if (in.empty()) return false;
  const ByteReader start = in;
  try {
    read();
    return true;
  } catch (const Error&) {
    in = start;
    return false;
  }
}

// Decodes the elements of a data stream into a stage.
class ElementReader {
 public:
  ElementReader(const ElementCodec& codec, exec::Emitter& out, exec::BlockStore& blocks,
                FetchPages fetch);

  // False, having read nothing, when `in` holds no whole element. The bytes must last until the
  // emitter is flushed.
  bool Parse(ByteReader& in);
  // Of the element just parsed.
  std::size_t windows() const { return windows_.size(); }
  const ValueCodec::Parts& parts() const { return parts_; }
  void Emit();

 private:
  void ParseHeader(ByteReader& in);
  EncodedValues GroupValues();

  const ElementCodec& codec_;
  exec::Emitter& out_;
  exec::BlockStore& blocks_;
  FetchPages fetch_;
  std::string header_;  // Most elements have the same as the one before.
  Meta meta_;
  std::vector<Window> windows_;
  ValueCodec::Parts parts_;
  std::string buffer_;
};

// Encodes the elements that leave a stage, and hands them on in blocks of whole elements.
class ElementWriter final : public exec::Receiver {
 public:
  ElementWriter(const ElementCodec& codec, std::function<void(std::string_view)> send);

  void Receive(const exec::Delivery& delivery) override;
  void Flush();

 private:
  const ElementCodec& codec_;
  std::function<void(std::string_view)> send_;
  ByteWriter header_;
  ByteWriter scratch_;
  ByteWriter block_;
};

}  // namespace joist::portable
