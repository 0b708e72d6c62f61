#include "joist/image/color/profile.h"

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace joist::image {
namespace {

using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using Handle = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;
using Bytes = std::vector<std::uint8_t>;

// Null if the source's colour space is not that of `in`.
Handle Connect(const Profile& source, cmsUInt32Number in, const Profile& target,
               cmsUInt32Number out, cmsUInt32Number flags) {
  return {cmsCreateTransform(source.get(), in, target.get(), out, INTENT_PERCEPTUAL,
                             flags | cmsFLAGS_NOCACHE),
          cmsDeleteTransform};
}

Profile Srgb() { return {cmsCreate_sRGBProfile(), cmsCloseProfile}; }

Profile LinearSrgb() {
  Profile profile = Srgb();
  const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> straight(
      cmsBuildGamma(nullptr, 1), cmsFreeToneCurve);
  for (const auto tag : {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag}) {
    cmsWriteTag(profile.get(), tag, straight.get());
  }
  return profile;
}

// RGB pixels from all over the colour cube.
Bytes TrialColors() {
  constexpr auto kLevels = std::to_array<std::uint8_t>({0, 8, 24, 64, 112, 160, 208, 255});
  Bytes colors;
  for (const auto red : kLevels) {
    for (const auto green : kLevels) {
      for (const auto blue : kLevels) colors.insert(colors.end(), {red, green, blue});
    }
  }
  return colors;
}

Bytes Applied(const ColorTransform& transform, Bytes values, std::size_t channels) {
  transform.Apply(values.data(), values.data(), values.size() / channels);
  return values;
}

bool Alike(const Bytes& a, const Bytes& b) {
  return std::ranges::equal(a, b, [](int x, int y) { return std::abs(x - y) <= 2; });
}

class LibraryTransform : public ColorTransform {
 public:
  explicit LibraryTransform(Handle handle) : handle_(std::move(handle)) {}

  void Apply(const std::uint8_t* in, std::uint8_t* out, std::size_t pixels) const override {
    cmsDoTransform(handle_.get(), in, out, pixels);
  }

 private:
  Handle handle_;
};

class GrayTable : public ColorTransform {
 public:
  explicit GrayTable(const Handle& to_srgb) {
    for (int level = 0; level < 256; ++level) {
      std::array<std::uint8_t, 3> pixel = {static_cast<std::uint8_t>(level)};
      cmsDoTransform(to_srgb.get(), pixel.data(), pixel.data(), 1);
      levels_[level] = pixel[1];
    }
  }

  void Apply(const std::uint8_t* in, std::uint8_t* out, std::size_t pixels) const override {
    std::transform(in, in + pixels, out, [this](std::uint8_t level) { return levels_[level]; });
  }

 private:
  std::array<std::uint8_t, 256> levels_;
};

// In most RGB profiles, a pixel's light is the sum of its channels' light. Tables of that, filled
// by Little CMS, are several times faster than its own pipeline.
class AdditiveTables : public ColorTransform {
 public:
  explicit AdditiveTables(const Handle& to_linear) {
    const auto light_of = [&](int channel, int level) {
      std::array<float, 3> pixel{};
      pixel[channel] = static_cast<float>(level) / 255;
      cmsDoTransform(to_linear.get(), pixel.data(), pixel.data(), 1);
      return pixel;
    };
    for (int channel = 0; channel < 3; ++channel) {
      for (int level = 0; level < 256; ++level) {
        std::ranges::transform(light_of(channel, level), light_[channel][level].begin(),
                               [](float x) { return static_cast<Light>(std::lrint(x * kWhite)); });
      }
    }
  }

  void Apply(const std::uint8_t* in, std::uint8_t* out, std::size_t pixels) const override {
    static const Bytes kLevelOfLight = SrgbCurve();
    const std::uint8_t* level_of = kLevelOfLight.data();
    for (std::size_t i = 0; i < pixels; ++i, in += 3, out += 3) {
      const auto& red = light_[0][in[0]];
      const auto& green = light_[1][in[1]];
      const auto& blue = light_[2][in[2]];
      const auto level = [&](int c) {
        return level_of[std::min(std::max(red[c] + green[c] + blue[c], 0), kWhite)];
      };
      out[0] = level(0);
      out[1] = level(1);
      out[2] = level(2);
    }
  }

 private:
  using Light = std::int16_t;
  static constexpr int kWhite = 1 << 13;  // Wide gamuts reach well past white.

  static Bytes SrgbCurve() {
    Bytes levels(kWhite + 1);
    for (int i = 0; i <= kWhite; ++i) {
      const double x = static_cast<double>(i) / kWhite;
      const double tone = x <= 0.0031308 ? 12.92 * x : 1.055 * std::pow(x, 1 / 2.4) - 0.055;
      levels[i] = std::lrint(255 * tone);
    }
    return levels;
  }

  std::array<std::array<std::array<Light, 4>, 256>, 3> light_{};
};

std::unique_ptr<ColorTransform> BuildGray(const Profile& source) {
  const Handle handle = Connect(source, TYPE_GRAY_8, Srgb(), TYPE_RGB_8, cmsFLAGS_NOOPTIMIZE);
  if (!handle) return nullptr;
  auto table = std::make_unique<GrayTable>(handle);
  if (Alike(Applied(*table, TrialColors(), 1), TrialColors())) return nullptr;
  return table;
}

std::unique_ptr<ColorTransform> BuildLibrary(const Profile& source, cmsUInt32Number format,
                                             cmsUInt32Number flags = 0) {
  Handle handle = Connect(source, format, Srgb(), TYPE_RGB_8, flags);
  return handle ? std::make_unique<LibraryTransform>(std::move(handle)) : nullptr;
}

// Dozens of profiles describe sRGB, under many names, so they are told by what they do.
std::unique_ptr<ColorTransform> BuildRgb(const Profile& source) {
  const auto exact = BuildLibrary(source, TYPE_RGB_8, cmsFLAGS_NOOPTIMIZE);
  if (!exact) return nullptr;
  const Bytes trial = TrialColors();
  const Bytes expected = Applied(*exact, trial, 3);
  if (Alike(trial, expected)) return nullptr;
  if (const Handle linear = Connect(source, TYPE_RGB_FLT, LinearSrgb(), TYPE_RGB_FLT, 0)) {
    auto tables = std::make_unique<AdditiveTables>(linear);
    if (Alike(Applied(*tables, trial, 3), expected)) return tables;
  }
  return BuildLibrary(source, TYPE_RGB_8);
}

}  // namespace

bool ColorTransform::KeepsTones() const {
  std::array<std::uint8_t, 4> middle = {128, 128, 128, 0};
  std::array<std::uint8_t, 3> result{};
  Apply(middle.data(), result.data(), 1);
  return std::abs(result[0] - middle[0]) <= 4;
}

std::unique_ptr<ColorTransform> BuildTransform(std::string_view profile, ColorSpace space) {
  const Profile source(cmsOpenProfileFromMem(profile.data(), profile.size()), cmsCloseProfile);
  if (!source) return nullptr;
  if (space == ColorSpace::kGray) return BuildGray(source);
  return space == ColorSpace::kRgb ? BuildRgb(source) : BuildLibrary(source, TYPE_CMYK_8);
}

}  // namespace joist::image
