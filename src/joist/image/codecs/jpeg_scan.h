#pragma once

// What the readers of baseline and of progressive JPEG scans share.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>

// jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>

namespace joist::image {

using ReadMcu = boolean (*)(j_decompress_ptr, JBLOCKROW*);

// The function that libjpeg calls to read each MCU of the current scan.
inline ReadMcu& McuReaderOf(jpeg_decompress_struct& info) {
  // The start of libjpeg's private struct jpeg_entropy_decoder, which no installed header declares.
  struct EntropyDecoder {
    void (*start_pass)(j_decompress_ptr);
    ReadMcu decode_mcu;
  };
  static_assert(LIBJPEG_TURBO_VERSION_NUMBER / 1000 == 3002, "compare that with jpegint.h");
  return reinterpret_cast<EntropyDecoder*>(info.entropy)->decode_mcu;
}

// Where each coefficient of the stream lies in its block: to and fro along the diagonals.
inline constexpr auto kZigzag = [] {
  std::array<std::uint8_t, DCTSIZE2> order{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      const int column = diagonal - row;
      if (row < DCTSIZE && column < DCTSIZE) order[next++] = row * DCTSIZE + column;
    }
  }
  return order;
}();

// Moves scan data from `input` to `out`, up to `limit`, and tells whether it has come to a marker
// or to the end. In the file, a zero follows each 0xFF of the data. Anything else makes a marker.
inline bool Unstuff(std::string_view& input, std::uint8_t*& out, const std::uint8_t* limit) {
  while (out < limit) {
    const std::string_view room = input.substr(0, limit - out);
    const std::size_t plain = std::min(room.find('\xFF'), room.size());
    std::memcpy(out, room.data(), plain);
    out += plain;
    input.remove_prefix(plain);
    if (plain < room.size() && input.starts_with(std::string_view("\xFF\0", 2))) {
      *out++ = 0xFF;
      input.remove_prefix(2);
    } else if (plain < room.size() || input.empty()) {
      return true;
    }
  }
  return false;
}

// Removes the restart marker that has this number in its scan, or returns false.
inline bool TakeRestart(std::string_view& input, unsigned number) {
  const std::array marker = {'\xFF', static_cast<char>(JPEG_RST0 + number % 8)};
  if (!input.starts_with(std::string_view(marker))) return false;
  input.remove_prefix(marker.size());
  return true;
}

struct HuffmanCode {
  int index = 0;   // Of its symbol in the table.
  int length = 0;  // Zero when there is no such code.
};

// The code that these bits start with, the first one highest. It is slow.
inline HuffmanCode FindCode(const JHUFF_TBL& codes, std::uint64_t bits) {
  constexpr int kLongestCode = 16;
  for (int length = 1, index = 0, first_code = 0; length <= kLongestCode; ++length) {
    const int rank = static_cast<int>(bits >> (64 - length)) - first_code;
    const int count = codes.bits[length];
    if (rank < count) return {index + rank, length};
    index += count;
    first_code = 2 * (first_code + count);
  }
  return {};
}

// A place in unstuffed data. It looks eight bytes ahead.
struct BitCursor {
  // Leaves at least 56 bits, so that after any symbol there are enough to look up the next.
  void Refill() {
    std::uint64_t word = 0;
    std::memcpy(&word, next, sizeof word);
    bits |= (std::endian::native == std::endian::little ? std::byteswap(word) : word) >> count;
    next += (63 - count) / 8;
    count |= 56;
  }

  // Takes `length` bits, and gives those at their end that `mask` selects.
  std::uint64_t Take(unsigned length, std::uint64_t mask) {
    const std::uint64_t taken = std::rotl(bits, static_cast<int>(length)) & mask;
    bits <<= length;
    count -= length;
    return taken;
  }

  // The same as a value, whose lower half stands for negative numbers.
  int TakeValue(unsigned length, int mask) {
    const int raw = static_cast<int>(Take(length, mask));
    return raw - (mask & ((2 * raw - mask) >> 31));
  }

  // Below zero once it has gone past `end`.
  std::ptrdiff_t BitsBefore(const std::uint8_t* end) const { return 8 * (end - next) + count; }

  const std::uint8_t* next = nullptr;
  std::uint64_t bits = 0;
  unsigned count = 0;
};

}  // namespace joist::image
