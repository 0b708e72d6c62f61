#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace joist::image {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1A\n";

// The chunks of a PNG file that bear on its pixels. libpng is shown no others, so it cannot spend
// time on metadata or fail on it, and EXIF that follows the pixels is known before them.
struct PngChunks {
  // Throws Rejected if a chunk that the pixels depend on fails its checksum.
  static PngChunks Of(std::string_view file);

  // Inflates the ICC profile. Empty if there is none, or it is broken or too large.
  std::string Profile() const;

  // The eXIf chunk, or else what ImageMagick writes in a text chunk. Empty if there is neither.
  std::string Exif() const;

  std::string preamble;  // The signature, IHDR, PLTE and tRNS.
  std::string deflated;  // The contents of every IDAT.
  std::string_view exif;
  std::string_view exif_text;  // The chunk's type, then its contents.
  std::string_view iccp;
  bool cut_short = false;  // Whether the file ends before its pixel data does.
};

// Inflates a whole zlib stream. Gives its size, or nullopt if it is broken or over `capacity`.
std::optional<std::size_t> Inflate(std::string_view deflated, char* out, std::size_t capacity);

}  // namespace joist::image
