#include "joist/storage/gcs/location.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "joist/base/units.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/path.h"

namespace joist::storage::gcs {
namespace {

// Stops soon after `max_bytes`. Nullopt when the data is not gzip.
std::optional<std::string> Inflate(std::string_view packed, std::size_t max_bytes) {
  constexpr std::size_t kStep = 64 * kKiB;
  z_stream stream{};
  inflateInit2(&stream, 16 + MAX_WBITS);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  std::string plain;
  while (plain.size() <= max_bytes) {
    const std::size_t offered = std::min(packed.size(), kStep);
    plain.resize(plain.size() + kStep);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(plain.data() + plain.size() - kStep);
    stream.avail_out = kStep;
    const int status = inflate(&stream, Z_NO_FLUSH);
    plain.resize(plain.size() - stream.avail_out);
    packed.remove_prefix(offered - stream.avail_in);
    if (status != Z_OK && status != Z_STREAM_END) return std::nullopt;
    if (status == Z_STREAM_END && (packed.empty() || inflateReset(&stream) != Z_OK)) break;
  }
  return plain;
}

}  // namespace

Location Location::Of(std::string_view path) {
  static std::mutex mutex;
  // Never destroyed, since reads ahead may still be under way when the process ends.
  static auto& buckets = *new std::map<std::string, std::shared_ptr<Bucket>>;
  BucketPath parts(path);
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Bucket>& bucket = buckets[parts.bucket];
  if (!bucket) bucket = OpenBucket(parts.bucket);
  return {*bucket, std::move(parts.name)};
}

std::optional<std::string> ReadWhole(const Location& object, std::size_t max_bytes,
                                     const std::function<void(std::size_t)>& admit,
                                     const std::stop_token& stop) {
  std::string bytes;
  bool fits = true;
  const Served served = object.bucket.Download(
      object.name, {.stop = stop}, [&](const Served& whole, std::string_view piece) {
        const std::size_t stated = whole.size == kUnknownSize ? 0 : whole.size;
        fits = std::max(stated, bytes.size() + piece.size()) <= max_bytes;
        if (fits && bytes.empty()) {
          if (admit) admit(stated);
          bytes.reserve(stated);
        }
        if (fits) bytes += piece;
        return fits;
      });
  if (!fits) return std::nullopt;
  if (!served.gzip_encoded || bytes.empty()) return bytes;
  std::optional<std::string> plain = Inflate(bytes, max_bytes);
  if (!plain) {
    throw Failure(BucketError::Kind::kInvalid, "read", object.path(),
                  "its Content-Encoding is gzip, and its contents are not");
  }
  return plain->size() <= max_bytes ? std::move(plain) : std::nullopt;
}

}  // namespace joist::storage::gcs
