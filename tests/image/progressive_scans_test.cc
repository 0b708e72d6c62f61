#include "joist/image/codecs/progressive_scans.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/image/any_jpeg.h"
#include "tests/image/scan_twins.h"

namespace joist::image {
namespace {

RC_GTEST_PROP(ProgressiveScansTest, ReadsASoundFileAloneAndAsLibjpegDoes, ()) {
  const std::string file = AnyJpeg(/*progressive=*/true);
  RC_ASSERT(ScanProgressive(/*own_reader=*/true, file).value() ==
            ScanProgressive(/*own_reader=*/false, file).value());
}

RC_GTEST_PROP(ProgressiveScansTest, WhatItReadsOfADamagedFileIsWhatLibjpegDoes, ()) {
  const std::string sound = AnyJpeg(/*progressive=*/true);
  for (int trial = 0; trial < 10; ++trial) {
    const std::string file = Damaged(sound, sound.find("\xFF\xDA"));
    const auto own = ScanProgressive(/*own_reader=*/true, file);
    if (own) RC_ASSERT(own == ScanProgressive(/*own_reader=*/false, file));
  }
}

}  // namespace
}  // namespace joist::image
