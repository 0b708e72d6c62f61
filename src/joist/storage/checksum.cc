#include "joist/storage/checksum.h"

#include <absl/crc/crc32c.h>
#include <crc32c/crc32c.h>

namespace joist::storage {

// Abseil's own uses the processor's instruction only when built for it, which packages are not.
std::uint32_t Crc32c(std::string_view bytes, std::uint32_t before) {
  return crc32c::Extend(before, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

std::uint32_t JoinCrc32c(std::uint32_t first, std::uint32_t second, std::uint64_t second_size) {
  return static_cast<std::uint32_t>(
      absl::ConcatCrc32c(absl::crc32c_t{first}, absl::crc32c_t{second}, second_size));
}

}  // namespace joist::storage
