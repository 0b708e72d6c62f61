#include "joist/portable/wire/codec.h"

#include <algorithm>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/exec/tracker.h"
#include "joist/exec/value_log.h"
#include "joist/model/window_coders.h"

namespace joist::portable {
namespace {

using Shape = ValueCodec::Shape;

constexpr std::size_t kBlockBytes = 512 * kKiB;

std::string_view Between(std::string_view start, const ByteReader& in) {
  return start.substr(0, start.size() - in.rest().size());
}

// Reads an iterable of sized values. Gives the token for the rest, if the runner has kept some.
template <typename Visit>
std::string_view ReadGroup(ByteReader& in, const Visit& visit) {
  const auto count = in.BigEndian<std::int32_t>();
  for (std::int32_t i = 0; i < count; ++i) visit(in.Sized());
  if (count >= 0) return {};
  while (auto block = static_cast<std::int64_t>(in.Varint())) {
    if (block < 0) return in.Sized();
    for (; block > 0; --block) visit(in.Sized());
  }
  return {};
}

std::string Outline(const WireCoder& coder) {
  constexpr std::string_view kLetters = "brkidgw";
  std::string text(1, kLetters[coder.kind]);
  for (const WireCoder& part : coder.parts) text += Outline(part);
  return text;
}

Shape ShapeOf(const WireCoder& coder, const Collection& collection) {
  const std::type_info& type = *collection.type.info;
  if (type == typeid(Verbatim)) return Shape::kVerbatim;
  const std::string name = Description::TypeName(type);
  if (!collection.type.codable) {
    throw UsageError(
        Formatted("the runner must store the output of step \"{}\", which has no coder",
                  collection.producer->name),
        {.cause = "its elements are of type " + name,
         .help = "declare the type with JOIST_SCHEMA"});
  }
  const std::string outline = Outline(coder);
  if (outline == "b") return IsString(collection.type) ? Shape::kPlain : Shape::kWhole;
  if (outline == "r" && type == typeid(Row)) return Shape::kPlain;
  if (collection.type.keyed) {
    if (outline == "kbb") return Shape::kKeyed;
    if (outline == "kbib") return Shape::kGroup;
    if (outline == "kkbbb") return Shape::kPaired;
    if (outline == "kkkbbbd") return Shape::kPiece;
  }
  throw Error(Formatted("the runner chose a coder that Joist cannot use for {}", name));
}

}  // namespace

bool IsString(const ElementType& type) {
  const std::type_info& info = *type.info;
  return info == typeid(std::string) || info == typeid(std::string_view) || info == typeid(Bytes);
}

std::string_view WireCoder::Skip(ByteReader& in) const {
  const std::string_view start = in.rest();
  if (kind == kSized) {
    in.Sized();
  } else if (kind == kRow) {
    thread_local Row row;
    in.schema = schema;
    Coder<Row>::Decode(in, row);
  } else if (kind == kIterable) {
    DecodeSequence(in, [&] { parts[0].Skip(in); });
  } else if (kind == kDouble) {
    in.Raw(sizeof(double));
  } else if (kind == kKv) {
    for (const WireCoder& part : parts) part.Skip(in);
  } else {
    ReadWindow(kind == kGlobalWindow, in);
  }
  return Between(start, in);
}

ValueCodec::ValueCodec(WireCoder coder, const Collection& collection, bool offsets)
    : coder_(std::move(coder)),
      collection_(&collection),
      shape_(ShapeOf(coder_, collection)),
      offsets_(offsets) {}

ValueCodec::Parts ValueCodec::Parse(ByteReader& in) const {
  if (shape_ == Shape::kVerbatim || shape_ == Shape::kPlain) return {.value = coder_.Skip(in)};
  if (shape_ == Shape::kWhole) return {.value = in.Sized()};
  Parts parts{.key = in.Sized()};
  if (shape_ == Shape::kGroup) {
    const std::string_view start = in.rest();
    parts.token = ReadGroup(in, [](std::string_view) {});
    parts.value = Between(start, in);
    return parts;
  }
  parts.value = in.Sized();
  if (shape_ != Shape::kKeyed) parts.first = std::exchange(parts.value, in.Sized());
  if (shape_ == Shape::kPiece) in.Raw(sizeof(double));
  return parts;
}

std::string_view ValueCodec::Encoded(const Parts& parts, std::string& buffer) const {
  return parts.key.empty() ? parts.value : buffer.assign(parts.key).append(parts.value);
}

void ValueCodec::Write(const AnyBatch& batch, std::size_t index, ByteWriter& scratch,
                       ByteWriter& out) const {
  if (shape_ == Shape::kVerbatim) {
    return out.Raw(Batch<Verbatim>::ItemsOf(const_cast<AnyBatch&>(batch))[index].bytes);
  }
  if (shape_ == Shape::kPlain) {
    out.schema = collection_->schema;
    return batch.Encode(index, out);
  }
  if (shape_ == Shape::kGroup) throw Error("the runner asked a worker to write groups");
  scratch.Clear();
  if (shape_ == Shape::kWhole) {
    scratch.schema = collection_->schema;
    batch.Encode(index, scratch);
    return out.Sized(scratch.view());
  }
  scratch.schema = Schema();
  scratch.is_key = true;
  batch.EncodeKey(index, scratch);
  const std::size_t key_size = scratch.size();
  scratch.schema = collection_->schema;
  scratch.is_key = false;
  batch.EncodeValue(index, scratch);
  const std::string_view value = scratch.view().substr(key_size);
  Write({.key = scratch.view().substr(0, key_size), .value = value, .first = value}, out);
}

void ValueCodec::Write(const Parts& parts, ByteWriter& out) const {
  out.Sized(parts.key);
  if (shape_ != Shape::kKeyed) out.Sized(parts.first);
  out.Sized(parts.value);
  if (shape_ != Shape::kPiece) return;
  const OffsetRange range = offsets_ ? Decode<OffsetRange>(parts.value) : OffsetRange{0, 1};
  const double size = static_cast<double>(range.end) - static_cast<double>(range.begin);
  Coder<double>::Encode(std::max(size, 0.0), out);
}

void ElementCodec::WriteHeader(const Meta& meta, ByteWriter& out) const {
  Coder<Timestamp>::Encode(meta.timestamp, out);
  EncodeCount(1, out);
  WriteWindow(meta.window, global_window, out);
  Coder<Pane>::Encode(meta.pane, out);
}

void WriteWindow(Window window, bool global, ByteWriter& out) {
  if (!global) Coder<Window>::Encode(window, out);
}

Window ReadWindow(bool global, ByteReader& in) {
  Window window;
  if (!global) Coder<Window>::Decode(in, window);
  return window;
}

void ReadWindows(bool global, ByteReader& in, std::vector<Window>& windows) {
  DecodeSequence(in, [&] {
    // The global window takes no bytes, so nothing else would end a damaged count.
    if (global && !windows.empty()) throw Error("an element is in the global window twice");
    windows.push_back(ReadWindow(global, in));
  });
}

void Reassembler::Add(std::string_view block, const std::function<void(ByteReader&)>& consume) {
  if (!held_.empty()) {
    block = held_.append(block);
    // Waiting for twice as much keeps the time for one huge item linear.
    if (held_.size() < 2 * tried_) return;
  }
  ByteReader in(block);
  consume(in);
  held_ = std::string(in.rest());
  tried_ = held_.size();
}

void Reassembler::Finish(const std::function<void(ByteReader&)>& consume) {
  tried_ = 0;
  if (!held_.empty()) Add({}, consume);
  if (!held_.empty()) throw Error("the runner sent an element that is cut short or damaged");
}

ElementReader::ElementReader(const ElementCodec& codec, exec::Emitter& out,
                             exec::BlockStore& blocks, FetchPages fetch)
    : codec_(codec), out_(out), blocks_(blocks), fetch_(std::move(fetch)) {}

bool ElementReader::Parse(ByteReader& in) {
  return TryRead(in, [&] {
    ParseHeader(in);
    parts_ = codec_.value.Parse(in);
  });
}

void ElementReader::ParseHeader(ByteReader& in) {
  const std::string_view start = in.rest();
  if (!header_.empty() && start.starts_with(header_)) {
    in.Raw(header_.size());
    return;
  }
  header_.clear();
  windows_.clear();
  Coder<Timestamp>::Decode(in, meta_.timestamp);
  // Runners that count in microseconds round the start of time down.
  meta_.timestamp = std::max(meta_.timestamp, Timestamp::Min());
  ReadWindows(codec_.global_window, in, windows_);
  Coder<Pane>::Decode(in, meta_.pane);
  header_ = Between(start, in);
}

void ElementReader::Emit() {
  const ValueCodec& codec = codec_.value;
  for (const Window& window : windows_) {
    meta_.window = window;
    out_.SetMeta(meta_);
    if (codec.shape() == Shape::kVerbatim) {
      Batch<Verbatim>::ItemsOf(out_.batch())[out_.size()].bytes = parts_.value;
    } else if (codec.shape() == Shape::kGroup) {
      out_.batch().DecodeGroup(out_.size(), ByteReader(parts_.key), GroupValues());
    } else {
      // The element may be a view into these bytes.
      const std::string_view bytes =
          parts_.key.empty() ? parts_.value : out_.Keep(codec.Encoded(parts_, buffer_));
      ByteReader in(bytes, codec.collection().schema);
      out_.batch().Decode(out_.size(), in);
    }
    out_.Commit(parts_.key.size() + parts_.value.size());
  }
}

EncodedValues ElementReader::GroupValues() {
  exec::ValueLog values;
  ByteReader in(parts_.value);
  ReadGroup(in, [&](std::string_view value) { values.Append(value, blocks_); });
  if (!parts_.token.empty()) {
    Reassembler pages;
    const auto consume = [&](ByteReader& page) {
      for (std::string_view value; TryRead(page, [&] { value = page.Sized(); });) {
        values.Append(value, blocks_);
      }
    };
    fetch_(parts_.token, [&](std::string_view page) { pages.Add(page, consume); });
    pages.Finish(consume);
  }
  return values.Snapshot(codec_.value.collection().schema);
}

ElementWriter::ElementWriter(const ElementCodec& codec, std::function<void(std::string_view)> send)
    : codec_(codec), send_(std::move(send)) {}

void ElementWriter::Receive(const exec::Delivery& delivery) {
  for (const exec::Run& run : delivery.runs) {
    header_.Clear();
    codec_.WriteHeader(run.meta, header_);
    for (std::size_t i = run.begin; i < run.end; ++i) {
      block_.Raw(header_.view());
      codec_.value.Write(delivery.batch, i, scratch_, block_);
      if (block_.size() >= kBlockBytes) Flush();
    }
  }
}

void ElementWriter::Flush() {
  if (block_.size() == 0) return;
  send_(block_.view());
  block_.Clear();
  if (block_.capacity() > 8 * kBlockBytes) block_ = ByteWriter();
}

}  // namespace joist::portable
