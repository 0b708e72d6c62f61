#include "joist/base/units.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "joist/base/error.h"

namespace joist {
namespace {

TEST(UnitsTest, SizesCountInPowersOf1024) {
  EXPECT_EQ(ParseBytes("4096"), 4096);
  EXPECT_EQ(ParseBytes("512MB"), 512 * kMiB);
  EXPECT_EQ(ParseBytes("1.5 GiB"), 1536 * kMiB);
  EXPECT_EQ(ParseBytes("2k"), 2048);
}

TEST(UnitsTest, WhatIsNoSizeIsRefused) {
  for (const char* text : {"", "MB", "-1MB", "12 apples", "1e30GB", "nan"}) {
    EXPECT_THROW(ParseBytes(text), UsageError) << text;
  }
}

TEST(UnitsTest, QuantitiesReadEasily) {
  EXPECT_EQ(FormatBytes(1536 * kKiB), "1.5 MB");
  EXPECT_EQ(FormatCount(-123456), "-123,456");
  EXPECT_EQ(FormatDuration(200), "3 min 20 s");
}

RC_GTEST_PROP(UnitsTest, ACountKeepsItsDigits, (std::int64_t count)) {
  std::string text = FormatCount(count);
  std::erase(text, ',');
  RC_ASSERT(text == std::to_string(count));
}

}  // namespace
}  // namespace joist
