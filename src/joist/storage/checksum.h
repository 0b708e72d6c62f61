#pragma once

#include <cstdint>
#include <string_view>

namespace joist::storage {

// CRC32C, as Cloud Storage keeps it for every object.

// The checksum of `bytes`, or of what `before` stands for followed by them.
std::uint32_t Crc32c(std::string_view bytes, std::uint32_t before = 0);
// The checksum of two pieces one after the other, from their own.
std::uint32_t JoinCrc32c(std::uint32_t first, std::uint32_t second, std::uint64_t second_size);

}  // namespace joist::storage
