// EXIF, the readers of JPEG scans, and all that stands between a codec's library and the pixels.

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "joist/image/bytes.h"
#include "joist/image/causes.h"
#include "joist/image/codecs/png_chunks.h"
#include "joist/image/image.h"
#include "joist/image/orientation.h"
#include "tests/fuzz/fuzz.h"
#include "tests/image/scan_twins.h"

namespace joist::fuzz {
namespace {

using namespace image;

constexpr const char* kCases = "tests/cases/images";
constexpr const char* kSeeds =
    "tests/fuzz/seeds";  // Small gradients of the kinds that kCases lacks.
constexpr std::int64_t kMostPixels = 1 << 15;

const Target kExif(
    "exif",
    [](std::string_view input) {
      const Orientation found = Orientation::FromExif(input);
      Require(found == Orientation() || input.contains("\x01\x12") || input.contains("\x12\x01"),
              "only the orientation tag turns a picture");
    },
    [] {
      Inputs seeds = FilesIn(kCases, "exif");
      for (std::string& seed : seeds) seed = seed.substr(seed.find(kExifPrefix), 64);
      return seeds;
    });

const Target kJpegScan(
    "jpeg_scan",
    [](std::string_view input) {
      const std::optional<Scanned> own = Scan(/*own_reader=*/true, input);
      const std::optional<Scanned> theirs = Scan(/*own_reader=*/false, input);
      Require(own.has_value() == theirs.has_value(), "both fail, or neither");
      if (!own) return;
      Require(own->pixels == theirs->pixels, "the pixels are libjpeg's");
      Require(own->warnings == theirs->warnings, "the warnings are libjpeg's");
    },
    [] {
      Inputs seeds = FilesIn(kCases, ".jpg");
      seeds.append_range(FilesIn(kSeeds, ".jpg"));
      return seeds;
    });

const Target kJpegProgressive(
    "jpeg_progressive",
    [](std::string_view input) {
      const std::optional<Scanned> own = ScanProgressive(/*own_reader=*/true, input);
      Require(!own || own == ScanProgressive(/*own_reader=*/false, input),
              "the pixels are libjpeg's");
    },
    [] {
      Inputs seeds = FilesIn(kCases, "progressive");
      seeds.append_range(FilesIn(kSeeds, "progressive"));
      return seeds;
    });

std::string WithPngChecksums(std::string file) {
  for (std::size_t at = kPngSignature.size(); file.starts_with(kPngSignature);) {
    const std::size_t size = ReadInteger<std::uint32_t>(file, at, std::endian::big).value_or(0);
    if (at + size + 12 > file.size()) break;
    const std::uint32_t checksum = libdeflate_crc32(0, &file[at + 4], size + 4);
    file.replace(at + size + 8, 4, IntegerBytes(checksum, std::endian::big));
    at += size + 12;
  }
  return file;
}

void RequireCause(const Rejection& why) {
  constexpr std::array kCauses = {kNotAnImage, kTruncated, kCorruptImage, kTooManyPixels};
  Require(std::ranges::contains(kCauses, why.cause) && !why.detail.empty(), "a rejection says why",
          why.cause);
}

const Target kImage(
    "image",
    [](std::string_view input) {
      const std::string file = WithPngChecksums(std::string(input));
      const std::size_t choice = std::hash<std::string>()(file);
      const PrepareOptions options{
          .resize = {{1 + static_cast<int>(choice % 41), 1 + static_cast<int>(choice % 23)},
                     static_cast<ResizeMode>(choice % kResizeModeNames.size()),
                     static_cast<Filter>(choice / 7 % kFilterNames.size())},
          .encode = {choice % 5 < 3 ? Encoding::kJpeg : Encoding::kNpy},
          .max_pixels = kMostPixels};
      const OrRejection<Size> measured = Measure(file);
      if (!measured) RequireCause(measured.error());
      const OrRejection<Prepared> prepared = Prepare(file, options);
      if (!prepared) return RequireCause(prepared.error());
      Require(measured == prepared->original_size, "the header gives the picture's size");
      Require(Measure(prepared->bytes) == prepared->size,
              "the result has the size that is reported");
    },
    [] {
      Inputs seeds = FilesIn(kCases);
      for (const Encoding encoding : {Encoding::kNpy, Encoding::kTorch}) {
        seeds.push_back(Encode(Pixels({3, 2}, 90), {encoding}));
      }
      seeds.append_range(FilesIn(kSeeds));
      return seeds;
    });

}  // namespace
}  // namespace joist::fuzz
