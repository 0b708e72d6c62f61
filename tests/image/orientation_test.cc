#include "joist/image/orientation.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "joist/image/bytes.h"

namespace joist::image {
namespace {

// An EXIF block whose orientation entry comes last, after `gap` bytes and `others` entries.
std::string Exif(std::endian order, unsigned tag_value, bool as_long, int gap, int others) {
  const auto u16 = [&](std::uint16_t value) { return IntegerBytes(value, order); };
  const auto u32 = [&](std::uint32_t value) { return IntegerBytes(value, order); };
  std::string exif = (order == std::endian::little ? "II" : "MM") + u16(42) + u32(8 + gap);
  exif += std::string(gap, '\x12') + u16(others + 1);
  for (int i = 0; i < others; ++i) exif += u16(0x0100 + i) + u16(3) + u32(1) + u16(6) + u16(0x0112);
  return exif + u16(0x0112) + u16(as_long ? 4 : 3) + u32(1) +
         (as_long ? u32(tag_value) : u16(tag_value));
}

RC_GTEST_PROP(ExifTest, FindsTheOrientationInAnyLayout, (bool little, bool as_long, bool prefix)) {
  const unsigned value = *rc::gen::element(1, 2, 3, 4, 5, 6, 7, 8);
  const std::string exif = Exif(little ? std::endian::little : std::endian::big, value, as_long,
                                *rc::gen::inRange(0, 40), *rc::gen::inRange(0, 16));
  const std::string block = std::string(prefix ? kExifPrefix : "") + exif;
  RC_ASSERT(Orientation::FromExif(block) == Orientation::FromTag(value));
}

RC_GTEST_PROP(ExifTest, ABlockCutBeforeTheValueCountsAsUpright, (bool as_long)) {
  const std::string exif = Exif(std::endian::big, 6, as_long, 0, *rc::gen::inRange(0, 4));
  const std::size_t size = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, exif.size()));
  RC_ASSERT(Orientation::FromExif(std::string_view(exif).substr(0, size)) == Orientation{});
}

RC_GTEST_PROP(ExifTest, BytesWithoutTheTagCountAsUpright, (std::string junk)) {
  std::erase(junk, '\x12');
  RC_ASSERT(Orientation::FromExif(std::string("MM\0*\0\0\0\x08", 8) + junk) == Orientation{});
  RC_ASSERT(Orientation::FromExif("II" + junk) == Orientation{});
}

TEST(ExifTest, ValuesOutOfRangeCountAsUpright) {
  for (const unsigned value : {0, 9, 0x0600}) {
    EXPECT_EQ(Orientation::FromExif(Exif(std::endian::little, value, false, 0, 0)), Orientation{});
  }
}

}  // namespace
}  // namespace joist::image
