#include "joist/storage/upload.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/parallel.h"
#include "joist/storage/unique_name.h"

namespace joist::storage {
namespace {

constexpr std::size_t kMaxSources = 32;

}  // namespace

struct ComposedUpload::State {
  // Recorded before the write, which may succeed although it throws.
  std::string NewTemporary() {
    const std::scoped_lock lock(mutex);
    return temporaries.emplace_back(Formatted("{}-{}", stem, made++));
  }

  // Composes groups of parts, in parallel, until one call can take them all.
  std::vector<Object> Reduced(std::vector<Object> sources) {
    while (sources.size() > kMaxSources) {
      const auto groups = std::views::chunk(sources, kMaxSources);
      std::vector<Object> joined(groups.size());
      InParallel(joined.size(), kRequestsAtOnce, [&](std::size_t i) {
        joined[i] = bucket.Compose(groups[i], NewTemporary(), {.if_generation = 0});
      });
      sources = std::move(joined);
    }
    return sources;
  }

  void DeleteTemporaries() {
    try {
      InParallel(temporaries.size(), kRequestsAtOnce,
                 [&](std::size_t i) { bucket.Delete(temporaries[i], std::nullopt); });
    } catch (const Error& error) {
      Warn(Formatted("parts of an upload are left as {}-*: {}", bucket.Path(stem), error.what()));
    }
    temporaries.clear();
  }

  Bucket& bucket;
  const std::string stem;
  std::mutex mutex;
  std::map<std::uint64_t, Object> parts;
  std::vector<std::string> temporaries;
  std::uint64_t made = 0;
};

ComposedUpload::ComposedUpload(Bucket& bucket, std::string_view temporary_prefix)
    : state_(std::make_unique<State>(bucket, std::string(temporary_prefix) + UniqueName())) {}

ComposedUpload::~ComposedUpload() { state_->DeleteTemporaries(); }

void ComposedUpload::PutPart(std::uint64_t place, std::string_view bytes) {
  UseAsPart(place, state_->bucket.Put(state_->NewTemporary(), bytes, {.if_generation = 0}));
}

void ComposedUpload::UseAsPart(std::uint64_t place, Object object) {
  const std::scoped_lock lock(state_->mutex);
  state_->parts.insert_or_assign(place, std::move(object));
}

Object ComposedUpload::Finish(const std::string& name, const WriteOptions& options) {
  if (state_->parts.empty()) return state_->bucket.Put(name, "", options);
  const std::vector<Object> sources =
      state_->Reduced({std::from_range, std::views::values(state_->parts)});
  Object object = state_->bucket.Compose(sources, name, options);
  state_->DeleteTemporaries();
  return object;
}

Object Upload(Bucket& bucket, const std::string& name, std::uint64_t size,
              const UploadSource& source, const WriteOptions& options, const UploadLimits& limits) {
  const auto with_part = [&](std::uint64_t offset, const auto& use) {
    const std::size_t count = std::min<std::uint64_t>(limits.part_bytes, size - offset);
    const auto bytes = std::make_unique_for_overwrite<char[]>(count);
    source(offset, {bytes.get(), count});
    return use(std::string_view(bytes.get(), count));
  };
  if (size <= limits.part_bytes) {
    return with_part(0, [&](std::string_view bytes) { return bucket.Put(name, bytes, options); });
  }
  ComposedUpload upload(bucket);
  InParallel((size - 1) / limits.part_bytes + 1, limits.connections, [&](std::size_t part) {
    with_part(part * limits.part_bytes,
              [&](std::string_view bytes) { upload.PutPart(part, bytes); });
  });
  return upload.Finish(name, options);
}

}  // namespace joist::storage
