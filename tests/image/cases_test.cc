// Holds every file in tests/cases/images to expected.json.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "tests/image/pictures.h"

namespace joist::image {
namespace {

const nlohmann::json& Expected() {
  static const auto expected = nlohmann::json::parse(ReadCase("expected.json"));
  return expected;
}

std::vector<std::string> CaseNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator("tests/cases/images")) {
    if (entry.path().filename() != "expected.json") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

// The middle half of the first or second half of a side: one pixel at least.
std::pair<int, int> Middle(int side, int half) {
  const int begin = side * (4 * half + 1) / 8;
  return {begin, std::max(begin + 1, side * (4 * half + 3) / 8)};
}

std::vector<int> QuadrantValues(const Pixels& pixels, int quadrant, int channel) {
  const auto [left, right] = Middle(pixels.size.width, quadrant % 2);
  const auto [top, bottom] = Middle(pixels.size.height, quadrant / 2);
  std::vector<int> values;
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) values.push_back(pixels.at(x, y)[channel]);
  }
  return values;
}

void ExpectQuadrants(const Pixels& pixels, const nlohmann::json& quadrants, double tolerance) {
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    for (int channel = 0; channel < 3; ++channel) {
      const auto values = QuadrantValues(pixels, quadrant, channel);
      EXPECT_NEAR(std::ranges::fold_left(values, 0.0, std::plus()) / values.size(),
                  quadrants[quadrant][channel].get<double>(), tolerance)
          << "quadrant " << quadrant << ", channel " << channel;
    }
  }
}

class CaseTest : public testing::TestWithParam<std::string> {
 protected:
  Size size() const { return {expected_.at("width"), expected_.at("height")}; }

  const std::string bytes_ = ReadCase(GetParam());
  const nlohmann::json& expected_ = Expected().at(GetParam());
  const std::string outcome_ = expected_.value("reject", "ok");
};

TEST_P(CaseTest, DecodesByTheRule) {
  const auto pixels = Decode(bytes_);
  ASSERT_EQ(Outcome(pixels), outcome_);
  if (!pixels) return;
  EXPECT_EQ(pixels->size, size());
  ExpectQuadrants(*pixels, expected_["quadrants"], 4);
}

TEST_P(CaseTest, KeepsItsColorsWhenResizedToJpeg) {
  for (const Size target : {Size{224, 224}, Size{49, 37}}) {
    const auto prepared = Prepare(bytes_, {.resize = {target}});
    ASSERT_EQ(Outcome(prepared), outcome_);
    if (!prepared) return;
    EXPECT_EQ(prepared->original_size, size());
    const Pixels pixels = Decode(prepared->bytes).value();
    EXPECT_EQ(pixels.size, target);
    const bool thin = std::min(size().width, size().height) < 8;
    if (!thin) ExpectQuadrants(pixels, expected_["quadrants"], 8);
  }
}

TEST_P(CaseTest, ShrinksWithNoSideReachingZero) {
  const auto prepared = Prepare(bytes_, {.resize = {{16, 16}, ResizeMode::kLongest}});
  ASSERT_EQ(Outcome(prepared), outcome_);
  if (prepared) {
    EXPECT_EQ(Decode(prepared->bytes).value().size, prepared->size);
  }
}

TEST_P(CaseTest, IsRejectedOrUnchangedWhenCutShort) {
  const auto whole = Decode(bytes_);
  if (!whole) return;
  constexpr std::size_t kLongestSignature = 32;
  for (std::size_t size = bytes_.size() - 1; size >= kLongestSignature; size -= 1 + size / 40) {
    const auto cut = Decode(std::string(bytes_, 0, size));
    if (cut) {
      EXPECT_EQ(MaxDifference(*cut, *whole), 0) << size;
    } else {
      EXPECT_EQ(cut.error().cause, kTruncated) << size << ": " << cut.error().detail;
    }
  }
}

// Under the sanitizers, this also shows that no buffer is overrun.
TEST_P(CaseTest, GivesAPictureOrACauseSilentlyWhenBytesChange) {
  const std::set<std::string_view> causes{kNotAnImage, kTruncated, kCorruptImage, kTooManyPixels};
  const PrepareOptions options{.resize = {{19, 11}, ResizeMode::kCrop}, .max_pixels = 200'000};
  std::mt19937 random(bytes_.size());
  testing::internal::CaptureStderr();
  for (int round = 0; round < 200; ++round) {
    std::string changed = bytes_;
    for (int i = 0; i <= round % 3 && !changed.empty(); ++i) {
      changed[random() % changed.size()] = static_cast<char>(random());
    }
    if (const auto prepared = Prepare(changed, options)) {
      EXPECT_EQ(Decode(prepared->bytes).value().size, options.resize.size);
    } else {
      EXPECT_TRUE(causes.contains(prepared.error().cause)) << prepared.error().cause;
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

INSTANTIATE_TEST_SUITE_P(Images, CaseTest, testing::ValuesIn(CaseNames()), [](const auto& info) {
  std::string name = info.param;
  std::ranges::replace(name, '.', '_');
  return name;
});

TEST(FineStripesTest, ShrinkToAnEvenColorWithEveryFilterThatOverlaps) {
  const auto& quadrants = Expected()["fine_stripes.png"]["quadrants"];
  for (const Filter filter : {Filter::kBilinear, Filter::kBicubic, Filter::kLanczos}) {
    const auto prepared =
        Prepare(ReadCase("fine_stripes.png"), {.resize = {.size = {224, 168}, .filter = filter}});
    const Pixels pixels = Decode(prepared.value().bytes).value();
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      for (int channel = 0; channel < 3; ++channel) {
        const auto [least, most] = std::ranges::minmax(QuadrantValues(pixels, quadrant, channel));
        EXPECT_NEAR(least, quadrants[quadrant][channel].get<int>(), 8);
        EXPECT_NEAR(most, quadrants[quadrant][channel].get<int>(), 8);
      }
    }
  }
}

}  // namespace
}  // namespace joist::image
