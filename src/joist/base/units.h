#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace joist {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

// Reads "512MB", "1.5 GiB" or "4096". KB, MB, GB and TB count in powers of 1024, as memory does.
// Throws UsageError.
std::uint64_t ParseBytes(std::string_view text);

std::string FormatBytes(std::uint64_t bytes);                    // "1.5 MB"
std::string FormatCount(std::int64_t count);                     // "12,345"
std::string CountOf(std::int64_t count, std::string_view noun);  // "1 row", "1,200 rows"
std::string FormatDuration(double seconds);  // "0.25 s", "3 min 20 s", "2 h 5 min"

}  // namespace joist
