#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "joist/image/pixels.h"

namespace joist::image {

// How a picture is fitted to a box of W x H pixels.
enum class ResizeMode {
  kStretch,   // Exactly W x H, whatever that does to the proportions.
  kCrop,      // Exactly W x H: covers the box, and what sticks out is cut evenly from both ends.
  kPad,       // Exactly W x H: fits inside the box, centred between white bars.
  kShortest,  // Covers the box and keeps everything. With N x N, the shorter side is N.
  kLongest,   // Fits inside the box. With N x N, the longer side is N.
  kNone,      // Keeps its size.
};

// All are antialiased. They are Pillow's BILINEAR, BICUBIC, LANCZOS and BOX.
enum class Filter { kBilinear, kBicubic, kLanczos, kArea };

enum class Encoding {
  kJpeg,   // 4:2:0.
  kPng,    // 8-bit RGB.
  kWebp,   // Lossy.
  kNpy,    // uint8, height x width x 3.
  kTorch,  // float32 in [0, 1], 3 x height x width, as torch.save writes it.
};

// The names that users type, in the order of each enum.
inline constexpr auto kResizeModeNames =
    std::to_array<std::string_view>({"stretch", "crop", "pad", "shortest", "longest", "none"});
inline constexpr auto kFilterNames =
    std::to_array<std::string_view>({"bilinear", "bicubic", "lanczos", "area"});
inline constexpr auto kEncodingNames =
    std::to_array<std::string_view>({"jpeg", "png", "webp", "npy", "torch"});

std::string_view Name(ResizeMode mode);
std::string_view Name(Filter filter);
std::string_view Name(Encoding encoding);

// These throw UsageError, which lists the choices.
ResizeMode ParseResizeMode(std::string_view name);
Filter ParseFilter(std::string_view name);
Encoding ParseEncoding(std::string_view name);

std::string_view FileExtension(Encoding encoding);  // "jpg", "png", "webp", "npy", "pth"
std::string_view MimeType(Encoding encoding);

inline constexpr std::int64_t kDefaultMaxPixels = 100'000'000;

struct ResizeOptions {
  Size size = {224, 224};
  ResizeMode mode = ResizeMode::kStretch;
  Filter filter = Filter::kBilinear;
};

struct EncodeOptions {
  Encoding encoding = Encoding::kJpeg;
  int quality = 95;  // 1 to 100, for JPEG and WebP.
};

struct PrepareOptions {
  ResizeOptions resize;
  EncodeOptions encode;
  int min_size = 0;             // The least that the shorter side may be, before resizing.
  double max_aspect_ratio = 0;  // The most that longer side / shorter side may be; 0 is no limit.
  std::int64_t max_pixels = kDefaultMaxPixels;  // For the input and for the output.
};

// Throws UsageError for settings that no picture could meet.
void Validate(const PrepareOptions& options);

}  // namespace joist::image
