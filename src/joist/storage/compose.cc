#include "joist/storage/compose.h"

#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/parallel.h"
#include "joist/storage/unique_name.h"

namespace joist::storage {
namespace {

constexpr std::size_t kMaxSources = 32;

// Names for objects that are deleted in the end, also those whose write seemed to fail.
class Temporaries {
 public:
  Temporaries(Bucket& bucket, std::string_view prefix, std::size_t count)
      : bucket_(bucket), stem_(std::string(prefix) + UniqueName()), count_(count) {}
  Temporaries(const Temporaries&) = delete;
  ~Temporaries() {
    try {
      InParallel(count_, kRequestsAtOnce, [&](std::size_t i) { bucket_.Delete(Name(i), {}); });
    } catch (const Error& error) {
      Warn(Formatted("parts of an upload are left as {}-*: {}", bucket_.Path(stem_), error.what()));
    }
  }

  std::string Name(std::size_t index) const { return Formatted("{}-{}", stem_, index); }

 private:
  Bucket& bucket_;
  const std::string stem_;
  const std::size_t count_;
};

}  // namespace

Object ComposeAll(Bucket& bucket, std::vector<Object> sources, const std::string& name,
                  const WriteOptions& options, std::string_view temporary_prefix) {
  if (sources.size() <= kMaxSources) return bucket.Compose(sources, name, options);
  const auto groups = std::views::chunk(sources, kMaxSources);
  const Temporaries temporaries(bucket, temporary_prefix, groups.size());
  std::vector<Object> joined(groups.size());
  InParallel(joined.size(), kRequestsAtOnce, [&](std::size_t i) {
    joined[i] = bucket.Compose(groups[i], temporaries.Name(i), {.if_generation = 0});
  });
  return ComposeAll(bucket, std::move(joined), name, options, temporary_prefix);
}

}  // namespace joist::storage
