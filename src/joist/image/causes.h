#pragma once

#include <string_view>

namespace joist::image {

// The causes of this library's rejections. None is transient.
inline constexpr std::string_view kNotAnImage = "not_an_image";
inline constexpr std::string_view kTruncated = "truncated";
inline constexpr std::string_view kCorruptImage = "corrupt_image";
inline constexpr std::string_view kTooManyPixels = "too_many_pixels";
inline constexpr std::string_view kTooSmall = "too_small";
inline constexpr std::string_view kBadAspectRatio = "bad_aspect_ratio";

}  // namespace joist::image
