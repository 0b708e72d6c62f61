#include "joist/image/codecs/png_chunks.h"

#include <libdeflate.h>

#include <new>

#include "joist/image/bytes.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

constexpr std::size_t kFraming = 12;  // Length and type before the contents, checksum after.

bool ChecksumHolds(std::string_view chunk) {
  return ReadInteger<std::uint32_t>(chunk, chunk.size() - 4, std::endian::big) ==
         libdeflate_crc32(0, chunk.data() + 4, chunk.size() - 8);
}

}  // namespace

PngChunks PngChunks::Of(std::string_view file) {
  PngChunks chunks{.preamble = std::string(kPngSignature), .cut_short = true};
  chunks.deflated.reserve(file.size());
  std::string_view rest = file.substr(kPngSignature.size());
  while (rest.size() >= 8) {
    const std::size_t length = *ReadInteger<std::uint32_t>(rest, 0, std::endian::big);
    const std::string_view chunk = rest.substr(0, length + kFraming);
    const std::string_view type = chunk.substr(4, 4);
    const std::string_view contents = chunk.substr(8, length);
    const bool whole = chunk.size() == length + kFraming;
    const bool after_pixels = !chunks.deflated.empty() && type != "IDAT";
    const bool needed = !after_pixels && (type == "IHDR" || type == "PLTE" || type == "IDAT");
    rest.remove_prefix(chunk.size());

    if (needed && whole && !ChecksumHolds(chunk)) {
      RefuseBroken("PNG", false, "a checksum fails in " + std::string(type));
    }
    if (after_pixels) chunks.cut_short = false;
    if (type == "IEND") break;
    if (type == "IDAT") {
      chunks.deflated += contents;
    } else if (whole && (needed || (type == "tRNS" && !after_pixels))) {
      chunks.preamble += chunk;
    } else if (type == "eXIf") {
      chunks.exif = contents;
    } else if (type == "iCCP") {
      chunks.iccp = contents;
    }
  }
  return chunks;
}

std::string PngChunks::Profile() const {
  const std::size_t name_end = iccp.find('\0');  // A byte for the compression method follows.
  if (name_end == std::string_view::npos || name_end + 2 > iccp.size()) return {};
  const std::string_view stream = iccp.substr(name_end + 2);
  constexpr std::size_t kDeflateMaxRatio = 1032;
  const std::size_t capacity = std::min(kMaxProfileBytes, stream.size() * kDeflateMaxRatio);
  const auto profile = std::make_unique_for_overwrite<char[]>(capacity);
  return {profile.get(), Inflate(stream, profile.get(), capacity).value_or(0)};
}

std::optional<std::size_t> Inflate(std::string_view deflated, char* out, std::size_t capacity) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  std::size_t size = 0;
  const auto result = libdeflate_zlib_decompress(inflater.get(), deflated.data(), deflated.size(),
                                                 out, capacity, &size);
  return result == LIBDEFLATE_SUCCESS ? std::optional(size) : std::nullopt;
}

}  // namespace joist::image
