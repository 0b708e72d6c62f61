#include "joist/image/codecs/huffman_scan.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "joist/image/bytes.h"
#include "tests/image/any_jpeg.h"
#include "tests/image/scan_twins.h"

namespace joist::image {
namespace {

RC_GTEST_PROP(HuffmanScanTest, ReadsASoundFileAloneAndAsLibjpegDoes, ()) {
  const std::string file = AnyJpeg();
  const Scanned own = Scan(/*own_reader=*/true, file).value();
  RC_ASSERT(!own.handed_back);
  RC_ASSERT(own.pixels == Scan(/*own_reader=*/false, file).value().pixels);
}

RC_GTEST_PROP(HuffmanScanTest, DamagedDataGivesLibjpegsPixelsAndWarnings, ()) {
  const std::string sound = AnyJpeg();
  for (int trial = 0; trial < 10; ++trial) {
    const std::string file = Damaged(sound, sound.rfind("\xFF\xDA"));

    const Scanned own = Scan(/*own_reader=*/true, file).value();
    const Scanned theirs = Scan(/*own_reader=*/false, file).value();

    RC_ASSERT(own.pixels == theirs.pixels);
    RC_ASSERT(own.warnings == theirs.warnings);
  }
}

}  // namespace
}  // namespace joist::image
