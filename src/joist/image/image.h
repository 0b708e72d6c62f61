#pragma once

// Bytes to pixels and back. Every function is thread-safe. docs/pixels.md has the rules.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "joist/base/rejection.h"
#include "joist/image/causes.h"
#include "joist/image/options.h"
#include "joist/image/pixels.h"

namespace joist::image {

struct Prepared {
  std::string bytes;
  Size size;
  Size original_size;  // Upright, before resizing.
  // Elapsed time. Resizing includes turning, padding and colour conversion.
  std::chrono::nanoseconds decode_time{};
  std::chrono::nanoseconds resize_time{};
  std::chrono::nanoseconds encode_time{};
};

// Decodes, resizes and encodes in one pass. Much faster than the three steps below, because it
// decodes no more detail than the output needs and seldom holds the full-size picture.
// `options` must have passed Validate.
OrRejection<Prepared> Prepare(std::string_view bytes, const PrepareOptions& options);

// Decodes the first frame of a JPEG, PNG, WebP, AVIF, GIF or TIFF file.
OrRejection<Pixels> Decode(std::string_view bytes, std::int64_t max_pixels = kDefaultMaxPixels);

// Throws Error if the picture or the result is empty or has a side over the limit.
Pixels Resize(const Pixels& pixels, const ResizeOptions& options);

// Throws Error if a side is longer than the encoding can hold.
std::string Encode(const Pixels& pixels, const EncodeOptions& options);

struct Stored {
  Encoding encoding = Encoding::kJpeg;
  Pixels pixels;
};

// Verifies and reads what Prepare or Encode wrote, telling the encoding from the bytes.
OrRejection<Stored> ReadStored(std::string_view bytes);

// These two take an image file, or a tensor that Prepare or Encode wrote.

// Decodes and resizes in one pass, as Prepare does. The options must be valid.
OrRejection<Pixels> Load(std::string_view bytes, const ResizeOptions& options,
                         std::int64_t max_pixels = kDefaultMaxPixels);
// The upright size. Of a file only the header is read, so damage after that goes unseen.
OrRejection<Size> Measure(std::string_view bytes);

}  // namespace joist::image
