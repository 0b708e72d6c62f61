#include "joist/image/color/profile.h"

#include <lcms2.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "joist/image/limits.h"

namespace joist::image {
namespace {

using Transform = std::shared_ptr<const ColorTransform>;

// Little CMS refuses a profile whose colour space is not that of the pixel format.
void* CreateHandle(std::string_view profile, ColorSpace space) {
  using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
  const Profile source(cmsOpenProfileFromMem(profile.data(), profile.size()), cmsCloseProfile);
  if (!source) return nullptr;
  const Profile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
  cmsUInt32Number format = TYPE_RGB_8;
  if (space == ColorSpace::kGray) format = TYPE_GRAY_8;
  if (space == ColorSpace::kCmyk) format = TYPE_CMYK_8;
  // Gray is only read once, into a table, so it can afford full precision.
  const cmsUInt32Number flags = space == ColorSpace::kGray ? cmsFLAGS_NOOPTIMIZE : 0;
  return cmsCreateTransform(source.get(), format, srgb.get(), TYPE_RGB_8, INTENT_PERCEPTUAL,
                            flags | cmsFLAGS_NOCACHE);
}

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
  Transform transform;
  if (void* handle = CreateHandle(profile, space)) {
    transform = std::make_shared<ColorTransform>(handle, space);
    if (transform->ChangesNothing()) transform = nullptr;
  }
  cache.Add(profile, space, transform);
  return transform;
}

ColorTransform::ColorTransform(void* handle, ColorSpace space)
    : handle_(handle, cmsDeleteTransform), space_(space) {
  if (space == ColorSpace::kCmyk) return;
  for (int level = 0; level < 256; ++level) {
    std::array<std::uint8_t, 3> pixel;
    pixel.fill(level);
    cmsDoTransform(handle, pixel.data(), pixel.data(), 1);
    gray_[level] = pixel[1];
  }
  // Where black and white average, the order of the two steps matters by as much as the middle
  // gray moves.
  constexpr int kMaxMiddleShift = 20;
  commutes_ = std::abs(gray_[128] - 128) <= kMaxMiddleShift;
}

void ColorTransform::Apply(const std::uint8_t* in, std::uint8_t* out, std::size_t pixels) const {
  if (space_ == ColorSpace::kGray) {
    std::transform(in, in + pixels, out, [this](std::uint8_t level) { return gray_[level]; });
  } else {
    cmsDoTransform(handle_.get(), in, out, pixels);
  }
}

// Dozens of different profiles describe sRGB, under many names, so this tries colours instead.
bool ColorTransform::ChangesNothing() const {
  if (space_ == ColorSpace::kCmyk) return false;
  constexpr auto kLevels = std::to_array<std::uint8_t>({0, 8, 24, 64, 112, 160, 208, 255});
  std::vector<std::uint8_t> before;
  for (const auto red : kLevels) {
    for (const auto green : kLevels) {
      for (const auto blue : kLevels) before.insert(before.end(), {red, green, blue});
    }
  }
  std::vector<std::uint8_t> after(before.size());
  Apply(before.data(), after.data(), before.size() / (space_ == ColorSpace::kGray ? 1 : 3));
  return std::ranges::equal(before, after, [](int a, int b) { return std::abs(a - b) <= 2; });
}

}  // namespace joist::image
