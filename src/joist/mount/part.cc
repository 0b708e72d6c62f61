#include "joist/mount/part.h"

#include <chrono>
#include <utility>

#include "joist/base/format.h"
#include "joist/storage/unique_name.h"

namespace joist::mount {
namespace {

// As long as Cloud Storage keeps an unfinished upload of its own.
constexpr std::chrono::nanoseconds kAbandonedAfter = std::chrono::days(7);

void DeleteAbandonedParts(const Resources& resources, const Volume& volume) {
  try {
    for (const storage::Object& part :
         volume.bucket->ListAll({.prefix = volume.parts_prefix()}).objects) {
      if (!resources.stopping && part.updated_nanos < NowNanos() - kAbandonedAfter.count()) {
        volume.bucket->Delete(part.name, part.generation);
      }
    }
  } catch (const std::exception& error) {
    Report(Severity::kWarning, Formatted("old temporary objects are left: {}", error.what()));
  }
}

}  // namespace

Part::Part(Resources& resources, Volume& volume, Range covered)
    : range(covered),
      resources_(resources),
      volume_(volume),
      name_(volume.parts_prefix() + storage::UniqueName()) {
  std::call_once(volume.swept,
                 [&] { resources.chores->Post([&] { DeleteAbandonedParts(resources, volume); }); });
}

Part::~Part() {
  resources_.chores->Post([bucket = volume_.bucket, name = name_] {
    try {
      bucket->Delete(name, std::nullopt);
    } catch (const std::exception& error) {
      Report(Severity::kWarning, Formatted("a temporary object is left: {}", error.what()));
    }
  });
}

void Part::Upload(Buffer bytes) {
  try {
    storage::Object object = volume_.bucket->Put(name_, {bytes.get(), size_}, {.if_generation = 0});
    bytes = nullptr;
    promise_.set_value(std::move(object));
  } catch (...) {
    promise_.set_exception(std::current_exception());
  }
}

}  // namespace joist::mount
