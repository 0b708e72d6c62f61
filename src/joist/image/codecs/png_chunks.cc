#include "joist/image/codecs/png_chunks.h"

#include <libdeflate.h>

#include <algorithm>
#include <charconv>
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

std::string_view Skip(std::string_view bytes, std::size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

// What follows the first `separator`, or nothing.
std::string_view After(std::string_view bytes, char separator) {
  return Skip(Skip(bytes, bytes.find(separator)), 1);
}

// Empty if the stream is broken or too large.
std::string InflateMetadata(std::string_view stream) {
  constexpr std::size_t kDeflateMaxRatio = 1032;
  const std::size_t capacity = std::min(kMaxProfileBytes, stream.size() * kDeflateMaxRatio);
  if (capacity == 0) return {};
  const auto bytes = std::make_unique_for_overwrite<char[]>(capacity);
  return {bytes.get(), Inflate(stream, bytes.get(), capacity).value_or(0)};
}

bool IsExifText(std::string_view type, std::string_view contents) {
  if (type != "tEXt" && type != "zTXt" && type != "iTXt") return false;
  const std::string_view keyword = contents.substr(0, contents.find('\0'));
  return keyword == "Raw profile type exif" || keyword == "Raw profile type APP1";
}

// Takes a text chunk's type and contents.
std::string TextOf(std::string_view chunk) {
  const std::string_view body = After(chunk, '\0');
  if (chunk.starts_with("zTXt")) return InflateMetadata(Skip(body, 1));
  if (!chunk.starts_with("iTXt")) return std::string(body);
  // Whether and how it is compressed, its language and its translated keyword come first.
  const std::string_view text = After(After(Skip(body, 2), '\0'), '\0');
  return body.starts_with('\1') ? InflateMetadata(text) : std::string(text);
}

// Passes over whatever is not a pair of digits, such as the end of a line.
std::string FromHex(std::string_view text) {
  std::string bytes;
  while (text.size() >= 2) {
    std::uint8_t byte = 0;
    const char* end = text.data() + 2;
    const bool is_pair = std::from_chars(text.data(), end, byte, 16).ptr == end;
    if (is_pair) bytes += static_cast<char>(byte);
    text.remove_prefix(is_pair ? 2 : 1);
  }
  return bytes;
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
    } else if (IsExifText(type, contents)) {
      chunks.exif_text = chunk.substr(4, 4 + length);
    }
  }
  return chunks;
}

std::string PngChunks::Profile() const {
  return InflateMetadata(Skip(After(iccp, '\0'), 1));  // A name and the compression method.
}

std::string PngChunks::Exif() const {
  if (!exif.empty()) return std::string(exif);
  const std::string text = TextOf(exif_text);
  // An empty line, a name and a length come before the digits.
  return FromHex(After(After(After(text, '\n'), '\n'), '\n'));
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
