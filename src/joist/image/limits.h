#pragma once

// The bounds on pictures and on the memory that decoding them takes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "joist/base/byte_budget.h"
#include "joist/base/units.h"
#include "joist/image/options.h"

namespace joist::image {

// Buffers grow with a picture's width, however few rows it has.
inline constexpr int kMaxSide = 250'000;
// Larger ICC profiles are ignored.
inline constexpr std::size_t kMaxProfileBytes = 8 * kMiB;
// A decoded strip or tile: enough for 100 megapixels at four bytes each.
inline constexpr std::size_t kMaxTiffPieceBytes = 512 * kMiB;

std::string ToString(Size size);  // "640x480"

// Says which limit an output of this size would break, if any.
std::optional<std::string> OutputExcess(Size size, Encoding encoding, std::int64_t max_pixels);

// Throws Rejected if the header's size breaks a limit or a filter of `options`.
void JudgeInput(Size upright, const PrepareOptions& options);

// For decoders that cannot stream. Waits while other threads hold many large pictures.
// A thread must hold one lease at most.
[[nodiscard]] ByteLease LeaseWholePicture(std::size_t bytes);

}  // namespace joist::image
