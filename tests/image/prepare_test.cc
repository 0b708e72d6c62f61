#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "joist/base/error.h"
#include "tests/image/pictures.h"

namespace joist::image {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kEncodings = {Encoding::kJpeg, Encoding::kPng, Encoding::kWebp, Encoding::kNpy,
                                   Encoding::kTorch};

TEST(PrepareTest, FiltersJudgeTheSizeAndPassTheirBounds) {
  const std::string bytes = ReadCase("exif_6.jpg");  // 64x48.
  EXPECT_EQ(Outcome(Prepare(bytes, {.min_size = 48})), "ok");
  EXPECT_EQ(Outcome(Prepare(bytes, {.min_size = 49})), kTooSmall);
  EXPECT_EQ(Outcome(Prepare(bytes, {.max_aspect_ratio = 64.0 / 48})), "ok");
  EXPECT_EQ(Outcome(Prepare(bytes, {.max_aspect_ratio = 1.3})), kBadAspectRatio);
  EXPECT_EQ(Outcome(Prepare(ReadCase("tall_2x3000.png"), {.max_aspect_ratio = 9})),
            kBadAspectRatio);
}

TEST(PrepareTest, FiltersNeedOnlyTheHeader) {
  for (const char* name : {"truncated.jpg", "truncated.png"}) {
    EXPECT_EQ(Outcome(Prepare(ReadCase(name), {.min_size = 5000})), kTooSmall) << name;
  }
}

TEST(PrepareTest, ThePixelLimitHoldsForEveryFormat) {
  for (const char* name :
       {"baseline.jpg", "plain.png", "lossy.webp", "still.avif", "animated.gif"}) {
    EXPECT_EQ(Outcome(Decode(ReadCase(name), 64 * 48)), "ok") << name;
    EXPECT_EQ(Outcome(Decode(ReadCase(name), 64 * 48 - 1)), kTooManyPixels) << name;
  }
}

TEST(PrepareTest, RejectsAnOutputThatTheLimitOrTheEncodingCannotHold) {
  const auto outcome = [](int side, Encoding encoding) {
    return Outcome(
        Prepare(ReadCase("wide_3000x2.png"), {{{side, side}, ResizeMode::kShortest}, {encoding}}));
  };
  EXPECT_EQ(outcome(10, Encoding::kWebp), "ok");
  EXPECT_EQ(outcome(11, Encoding::kWebp), kTooManyPixels);
  EXPECT_EQ(outcome(44, Encoding::kJpeg), kTooManyPixels);
  EXPECT_EQ(outcome(300, Encoding::kNpy), kTooManyPixels);
}

TEST(PrepareTest, AJpegDoesNotBorrowTablesFromAnEarlierOne) {
  std::string bytes = ReadCase("baseline.jpg");
  ASSERT_TRUE(Decode(bytes));
  for (std::size_t at = 0; (at = bytes.find("\xFF\xDB")) != std::string::npos;) {
    bytes[at + 1] = '\xFE';  // The quantisation table becomes a comment.
  }
  EXPECT_FALSE(Decode(bytes));
}

TEST(PrepareTest, RefusesAJpegWithEndlessScans) {
  std::string bytes = ReadCase("progressive.jpg");
  const std::size_t first = bytes.find("\xFF\xDA");
  const std::string scan = bytes.substr(first, bytes.find("\xFF\xC4", first) - first);
  for (int i = 0; i < 200; ++i) bytes.insert(first, scan);
  EXPECT_THAT(Decode(bytes).error().detail, HasSubstr("over 100 scans"));
}

TEST(PrepareTest, ThreadsGetTheSameBytesAsOneThread) {
  const auto results = [] {
    std::string all;
    for (const char* name : {"icc_p3.jpg", "cmyk_icc.jpg", "icc_1998.png", "progressive.jpg"}) {
      all += Prepare(ReadCase(name), {}).value().bytes;
    }
    return all;
  };
  const std::string expected = results();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) threads.emplace_back([&] { EXPECT_TRUE(results() == expected); });
}

TEST(PrepareTest, LowerQualityGivesFewerBytes) {
  for (const Encoding encoding : {Encoding::kJpeg, Encoding::kWebp}) {
    const std::string bytes = Encode(Noise({64, 64}), {Encoding::kJpeg});
    EXPECT_LT(Prepare(bytes, {.encode = {encoding, 30}}).value().bytes.size(),
              Prepare(bytes, {.encode = {encoding, 90}}).value().bytes.size() / 2);
  }
}

TEST(ReadStoredTest, ReadsBackEveryEncoding) {
  const Pixels pixels = Resize(Noise({2, 2}), {.size = {131, 77}});
  for (const Encoding encoding : kEncodings) {
    const Stored stored = ReadStored(Encode(pixels, {encoding})).value();
    const bool lossy = encoding == Encoding::kJpeg || encoding == Encoding::kWebp;
    EXPECT_EQ(stored.encoding, encoding);
    EXPECT_LE(MaxDifference(stored.pixels, pixels), lossy ? 12 : 0) << Name(encoding);
  }
}

TEST(ReadStoredTest, RejectsEveryEncodingCutShort) {
  for (const Encoding encoding : kEncodings) {
    const std::string bytes = Encode(Noise({9, 7}), {encoding});
    for (std::size_t size = 0; size + 16 < bytes.size(); ++size) {
      EXPECT_FALSE(ReadStored(bytes.substr(0, size))) << Name(encoding) << ' ' << size;
    }
  }
}

TEST(ReadStoredTest, NoticesAnyChangedByteOfATensor) {
  const std::string bytes = Encode(Noise({3, 2}), {Encoding::kTorch});
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 0x40;
    EXPECT_FALSE(ReadStored(changed)) << at;
  }
}

TEST(OptionsTest, NamesParseBackAndAWrongOneListsTheChoices) {
  for (const auto name : kResizeModeNames) EXPECT_EQ(Name(ParseResizeMode(name)), name);
  for (const auto name : kFilterNames) EXPECT_EQ(Name(ParseFilter(name)), name);
  for (const auto name : kEncodingNames) EXPECT_EQ(Name(ParseEncoding(name)), name);
  EXPECT_THAT([] { ParseEncoding("bmp"); },
              ThrowsMessage<UsageError>(HasSubstr("jpeg, png, webp")));
}

TEST(OptionsTest, SettingsThatNoPictureCouldMeetAreRefused) {
  EXPECT_NO_THROW(Validate({}));
  EXPECT_THROW(Validate({.resize = {{0, 5}}}), UsageError);
  EXPECT_THROW(Validate({.resize = {{20'000, 20'000}}}), UsageError);
  EXPECT_THROW(Validate({.resize = {{20'000, 5}}, .encode = {Encoding::kWebp}}), UsageError);
  EXPECT_THROW(Validate({.encode = {.quality = 101}}), UsageError);
  EXPECT_THROW(Validate({.min_size = -1}), UsageError);
  EXPECT_THROW(Validate({.max_aspect_ratio = 0.5}), UsageError);
}

}  // namespace
}  // namespace joist::image
