#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "joist/base/error.h"
#include "tests/image/pictures.h"

namespace joist::image {
namespace {

double Kernel(Filter filter, double x) {
  const double d = std::abs(x);
  const auto sinc = [](double t) {
    return t == 0 ? 1 : std::sin(std::numbers::pi * t) / (std::numbers::pi * t);
  };
  if (filter == Filter::kBilinear) return d < 1 ? 1 - d : 0;
  if (filter == Filter::kLanczos) return d < 3 ? sinc(d) * sinc(d / 3) : 0;
  if (d < 1) return 1.5 * d * d * d - 2.5 * d * d + 1;
  return d < 2 ? -0.5 * d * d * d + 2.5 * d * d - 4 * d + 2 : 0;
}

// Resizes the height by the definition, and transposes, so that a second call does the width.
Pixels ResizeColumnsIntoRows(const Pixels& in, int height, Filter filter) {
  Pixels out({height, in.size.width});
  const double scale = static_cast<double>(in.size.height) / height;
  for (int y = 0; y < height; ++y) {
    std::vector<double> sums(in.size.width * 3);
    double total = 0;
    for (int source = 0; source < in.size.height; ++source) {
      const double weight =
          Kernel(filter, (source + 0.5 - (y + 0.5) * scale) / std::max(scale, 1.0));
      if (weight == 0) continue;
      total += weight;
      const std::uint8_t* row = in.at(0, source);
      for (double& sum : sums) sum += weight * *row++;
    }
    for (int i = 0; i < in.size.width * 3; ++i) {
      out.at(y, i / 3)[i % 3] = std::clamp<long>(std::lround(sums[i] / total), 0, 255);
    }
  }
  return out;
}

Size AnySize(int most) {
  const auto side = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(1, most));
  return {*side, *side};
}

RC_GTEST_PROP(ResizeTest, MatchesTheScalarDefinition, (unsigned seed)) {
  const Pixels source = Noise(AnySize(150), seed);
  const Size size = AnySize(100);
  const Filter filter = *rc::gen::element(Filter::kBilinear, Filter::kBicubic, Filter::kLanczos);
  const Pixels expected =
      ResizeColumnsIntoRows(ResizeColumnsIntoRows(source, size.height, filter), size.width, filter);
  RC_ASSERT(MaxDifference(Resize(source, {.size = size, .filter = filter}), expected) <= 2);
}

RC_GTEST_PROP(ResizeTest, KeepsAFlatColorExactlyInEveryModeAndFilter, ()) {
  const auto mode = static_cast<ResizeMode>(*rc::gen::element(0, 1, 4, 5));
  const auto filter = static_cast<Filter>(*rc::gen::element(0, 1, 2, 3));
  const auto gray = *rc::gen::arbitrary<std::uint8_t>();
  const Pixels resized = Resize(Pixels(AnySize(300), gray), {AnySize(80), mode, filter});
  RC_ASSERT(MaxDifference(resized, Pixels(resized.size, gray)) == 0);
}

TEST(ResizeTest, AreaAveragesWholeSquares) {
  Pixels source({4, 2});
  source.at(0, 0)[0] = 100;
  source.at(3, 1)[2] = 200;
  EXPECT_EQ(Resize(source, {.size = {2, 1}, .filter = Filter::kArea}).rgb,
            (std::vector<std::uint8_t>{25, 0, 0, 0, 0, 50}));
}

TEST(ResizeTest, AveragesAVeryLongSideWithoutBias) {
  Pixels source({1, 200'000});
  std::fill_n(source.rgb.begin(), source.rgb.size() / 4, 200);
  EXPECT_EQ(Resize(source, {.size = {1, 1}, .filter = Filter::kArea}).rgb[0], 50);
}

TEST(ResizeTest, GivesTheSameBytesWithEveryInstructionSet) {
  const auto results = [] {
    std::vector<std::string> all;
    for (const char* name : {"chroma_420_odd_size.jpg", "alpha.png", "exif_7.jpg"}) {
      const PrepareOptions options{{{75, 53}, ResizeMode::kCrop, Filter::kLanczos},
                                   {Encoding::kNpy}};
      all.push_back(Prepare(ReadCase(name), options).value().bytes);
    }
    return all;
  };
  const auto best = results();
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    EXPECT_TRUE(results() == best) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(ResizeTest, EachModeGivesItsSize) {
  const auto size = [](ResizeMode mode) { return Resize(Pixels({60, 20}), {{12, 8}, mode}).size; };
  EXPECT_EQ(size(ResizeMode::kStretch), (Size{12, 8}));
  EXPECT_EQ(size(ResizeMode::kCrop), (Size{12, 8}));
  EXPECT_EQ(size(ResizeMode::kPad), (Size{12, 8}));
  EXPECT_EQ(size(ResizeMode::kShortest), (Size{24, 8}));
  EXPECT_EQ(size(ResizeMode::kLongest), (Size{12, 4}));
  EXPECT_EQ(size(ResizeMode::kNone), (Size{60, 20}));
}

TEST(ResizeTest, RefusesAnEmptyPictureOrSize) {
  EXPECT_THROW(Resize(Pixels(), {}), Error);
  EXPECT_THROW(Resize(Pixels({2, 2}), {.size = {0, 2}}), Error);
}

}  // namespace
}  // namespace joist::image
