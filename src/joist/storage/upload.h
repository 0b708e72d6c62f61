#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "joist/base/units.h"
#include "joist/storage/bucket.h"

namespace joist::storage {

// Where the parts of a composed upload wait. gcsfuse keeps its own there, and sweeps old ones.
inline constexpr std::string_view kTemporaryPrefix = ".gcsfuse_tmp/";

// An object that is uploaded as parts, over many connections, and then composed. The caller brings
// the threads and the buffers. Nothing appears under `name` before Finish(), and the parts are
// deleted by then or on destruction; only a killed process leaves some behind.
class ComposedUpload {
 public:
  // Temporary objects are named under `temporary_prefix`.
  explicit ComposedUpload(Bucket& bucket, std::string_view temporary_prefix = kTemporaryPrefix);
  // Every PutPart() must have returned.
  ~ComposedUpload();

  // Stores the part with this place in the order. Places may have gaps, and may be written again.
  // Thread-safe.
  void PutPart(std::uint64_t place, std::string_view bytes);
  // Takes an object that exists as a part, as an append does. It is not deleted. Thread-safe.
  void UseAsPart(std::uint64_t place, Object object);
  // Joins any number of parts, once every PutPart() has returned. May be called again, with more
  // parts, only after a failure.
  Object Finish(const std::string& name, const WriteOptions& options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct UploadLimits {
  std::size_t part_bytes = 16 * kMiB;
  int connections = 8;  // Each holds one part in memory.
};

// Fills `buffer` with the bytes at `offset`, or throws. Called from several threads at once.
using UploadSource = std::function<void(std::uint64_t offset, std::span<char> buffer)>;

// Stores `size` bytes: in one request if they fit in a part, and else as a ComposedUpload.
Object Upload(Bucket& bucket, const std::string& name, std::uint64_t size,
              const UploadSource& source, const WriteOptions& options,
              const UploadLimits& limits = {});

}  // namespace joist::storage
