#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/base/error.h"
#include "joist/storage/rest_client.h"

namespace joist::storage {

class BucketError : public Error {
 public:
  enum class Kind : std::uint8_t {
    kNotFound,     // No such object or bucket.
    kChanged,      // A precondition failed, or the generation that was asked for is gone.
    kDenied,       // No credentials, or no permission.
    kInvalid,      // The service refuses the request, such as for a name that is too long.
    kDamaged,      // A checksum differs, or a reply makes no sense.
    kUnavailable,  // The retries ran out. A write may have happened all the same.
  };

  BucketError(Kind kind, std::string message, Details details = {})
      : Error(std::move(message), std::move(details)), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

struct BucketSettings {
  // Like "https://storage.googleapis.com"; "/storage/v1" at its end is dropped. When empty,
  // STORAGE_EMULATOR_HOST, if set, takes every request, with no credentials.
  std::string endpoint;
  Credentials credentials;
  std::string billing_project;  // For requester-pays buckets. When empty, DefaultBillingProject().
  Retries retries;
};

using Metadata = std::map<std::string, std::string, std::less<>>;

struct Object {
  std::string name;
  std::uint64_t size = 0;  // As stored.
  std::int64_t generation = 0;
  std::int64_t metageneration = 0;
  std::int64_t updated_nanos = 0;
  std::optional<std::uint32_t> crc32c;
  bool gzip_encoded = false;  // Reads give the stored bytes all the same.
  Metadata metadata;
  std::string content_type;
};

// Only objects count. The folders of a hierarchical bucket, which outlast theirs, are left out.
struct ListQuery {
  std::string prefix;
  // Names with a "/" after the prefix are rolled up into `folders`.
  bool by_folder = false;
  std::string start_offset;  // The first name to give,
  std::string end_offset;    // and the first not to. Empty for no bound.
  int page_size = 1000;
};

struct ListPage {
  std::vector<Object> objects;       // By name.
  std::vector<std::string> folders;  // By name. Whole prefixes, each ending in "/".
  std::string next;                  // The next page's token. Empty at the end, and only there.
};

inline constexpr std::uint64_t kUnknownSize = std::numeric_limits<std::uint64_t>::max();

struct ReadRange {
  std::int64_t generation = 0;  // Zero for whichever is the latest when the first byte comes.
  std::uint64_t offset = 0;
  std::uint64_t length = kUnknownSize;
  std::stop_token stop;  // Ends a download that is waiting, with Cancelled, within a second or so.
};

// What a download has told about its object.
struct Served {
  std::int64_t generation = 0;
  std::uint64_t size = 0;  // Of the whole object. kUnknownSize while no reply has stated it.
  bool gzip_encoded = false;
  std::optional<std::uint32_t> crc32c;  // Of the whole object.
};

struct WriteOptions {
  // Write only in place of this generation. Zero: only if there is no such object.
  std::optional<std::int64_t> if_generation;
  Metadata metadata;
  std::string content_type;  // application/octet-stream when empty.
};

// One resumable upload, sent on the caller's thread. Nothing is published before Finish().
class ResumableUpload {
 public:
  virtual ~ResumableUpload() = default;

  // Each piece of 256 KiB or more is a request, so pass megabytes, in multiples of that size.
  virtual void Write(std::string_view bytes) = 0;
  virtual Object Finish() = 0;
};

// One Cloud Storage bucket. Thread-safe. Every call blocks, on a connection of its own that is kept
// for later calls, and throws BucketError. Calls are retried, and a write whose reply was lost is
// recognised, so kChanged always means somebody else's change.
class Bucket {
 public:
  // Takes the bytes of a download in order, each once. Returns false to end it early, which costs
  // the connection. What it throws is passed on.
  using Sink = std::function<bool(const Served& object, std::string_view bytes)>;

  virtual ~Bucket() = default;

  virtual const std::string& name() const = 0;

  // Nullopt when there is no such object, or no such bucket: List() tells those apart.
  virtual std::optional<Object> Stat(const std::string& name) = 0;
  // One page, which may be empty although more follow. `token` is empty for the first.
  virtual ListPage List(const ListQuery& query, const std::string& token) = 0;
  // Gives the stored bytes of one generation, fewer than asked only at its end. A broken or stalled
  // transfer goes on where it stopped. A range that covers the whole object has its checksum
  // verified after the last byte; for pieces, see checksum.h.
  virtual Served Download(const std::string& name, const ReadRange& range, const Sink& sink) = 0;

  // These three have the service verify a checksum before it publishes. See also compose.h.
  virtual Object Put(const std::string& name, std::string_view bytes,
                     const WriteOptions& options) = 0;
  virtual std::unique_ptr<ResumableUpload> StartUpload(const std::string& name,
                                                       const WriteOptions& options) = 0;
  // Joins 1 to 32 objects, at their generations. The result may replace one of them.
  virtual Object Compose(std::span<const Object> sources, const std::string& name,
                         const WriteOptions& options) = 0;

  // Both keep the metadata, and move no bytes through this machine. `if_generation` is about `to`.
  virtual Object Copy(const Object& from, const std::string& to,
                      std::optional<std::int64_t> if_generation) = 0;
  // One atomic step. On an emulator that lacks that call, a copy and then a deletion.
  virtual Object Move(const Object& from, const std::string& to,
                      std::optional<std::int64_t> if_generation) = 0;
  // An object that is gone already is no failure.
  virtual void Delete(const std::string& name, std::optional<std::int64_t> if_generation) = 0;
  // Sets these keys and keeps the others, if `object` is still the latest generation.
  virtual Object Patch(const Object& object, const Metadata& metadata) = 0;

  // All pages as one, with no `next`.
  ListPage ListAll(const ListQuery& query);
  bool HasAnythingUnder(const std::string& prefix);
  // "gs://BUCKET/OBJECT"
  std::string Path(std::string_view object) const;
};

// Sends nothing and looks up no credentials. Throws UsageError for a bad name or endpoint.
std::shared_ptr<Bucket> OpenBucket(const std::string& name, const BucketSettings& settings = {});

// What was last set, or else GOOGLE_CLOUD_QUOTA_PROJECT. It holds for buckets that are opened
// afterwards, also by a gs:// path. Thread-safe.
std::string DefaultBillingProject();
void SetDefaultBillingProject(std::string project);

// Why Cloud Storage allows no bucket of this name. Empty when it does.
std::string_view BucketNameFault(std::string_view name);

}  // namespace joist::storage
