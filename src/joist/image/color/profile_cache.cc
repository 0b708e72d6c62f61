#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "joist/image/color/profile.h"
#include "joist/image/limits.h"

namespace joist::image {
namespace {

using Transform = std::shared_ptr<const ColorTransform>;

// The latest transforms, bounded in number and in the bytes of their profiles.
class Cache {
 public:
  std::optional<Transform> Find(std::string_view profile, ColorSpace space) {
    const std::scoped_lock lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.space == space && entry.profile == profile) return entry.transform;
    }
    return std::nullopt;
  }

  void Add(std::string_view profile, ColorSpace space, Transform transform) {
    const std::scoped_lock lock(mutex_);
    entries_.push_back({std::string(profile), space, std::move(transform)});
    bytes_ += profile.size();
    while (entries_.size() > kMaxEntries || bytes_ > kMaxProfileBytes) {
      bytes_ -= entries_.front().profile.size();
      entries_.pop_front();
    }
  }

 private:
  static constexpr std::size_t kMaxEntries = 64;

  struct Entry {
    std::string profile;
    ColorSpace space;
    Transform transform;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace

Transform ColorTransform::For(std::string_view profile, ColorSpace space) {
  if (profile.empty() || profile.size() > kMaxProfileBytes) return nullptr;
  static Cache cache;
  if (auto known = cache.Find(profile, space)) return std::move(*known);
  Transform transform = BuildTransform(profile, space);
  cache.Add(profile, space, transform);
  return transform;
}

}  // namespace joist::image
