#include "joist/image/options.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/image/limits.h"

namespace joist::image {
namespace {

template <typename Enum>
Enum Parse(std::string_view what, std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices;
  for (const auto choice : names) choices += Formatted("{}{}", choices.empty() ? "" : ", ", choice);
  throw UsageError(Formatted("unknown {} \"{}\"", what, name), {.help = "use one of " + choices});
}

}  // namespace

std::string_view Name(ResizeMode mode) { return kResizeModeNames[std::to_underlying(mode)]; }
std::string_view Name(Filter filter) { return kFilterNames[std::to_underlying(filter)]; }
std::string_view Name(Encoding encoding) { return kEncodingNames[std::to_underlying(encoding)]; }

ResizeMode ParseResizeMode(std::string_view name) {
  return Parse<ResizeMode>("resize mode", kResizeModeNames, name);
}
Filter ParseFilter(std::string_view name) { return Parse<Filter>("filter", kFilterNames, name); }
Encoding ParseEncoding(std::string_view name) {
  return Parse<Encoding>("image encoding", kEncodingNames, name);
}

std::string_view FileExtension(Encoding encoding) {
  if (encoding == Encoding::kJpeg) return "jpg";
  return encoding == Encoding::kTorch ? "pth" : Name(encoding);
}

std::string_view MimeType(Encoding encoding) {
  if (encoding == Encoding::kJpeg) return "image/jpeg";
  if (encoding == Encoding::kPng) return "image/png";
  return encoding == Encoding::kWebp ? "image/webp" : "application/octet-stream";
}

void Validate(const PrepareOptions& options) {
  const auto require = [](bool holds, std::string_view rule, auto value) {
    if (!holds) throw UsageError(Formatted("{}, not {}", rule, value));
  };
  const Size size = options.resize.size;
  const int quality = options.encode.quality;
  const double ratio = options.max_aspect_ratio;
  require(size.width > 0 && size.height > 0, "the image size must be at least 1x1", ToString(size));
  require(quality >= 1 && quality <= 100, "the quality must be from 1 to 100", quality);
  require(options.min_size >= 0, "the minimum size must be 0 or more", options.min_size);
  require(ratio == 0 || ratio >= 1, "the maximum aspect ratio must be 1 or more", ratio);
  require(options.max_pixels > 0, "the pixel limit must be 1 or more", options.max_pixels);
  if (options.resize.mode == ResizeMode::kNone) return;
  if (const auto excess = OutputExcess(size, options.encode.encoding, options.max_pixels)) {
    throw UsageError(*excess, {.help = "choose a smaller size"});
  }
}

}  // namespace joist::image
