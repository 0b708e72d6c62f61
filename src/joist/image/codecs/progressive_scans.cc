#include "joist/image/codecs/progressive_scans.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "joist/image/bytes.h"

namespace joist::image {
namespace {

// More than a damaged MCU can run on past the data.
constexpr std::size_t kSlackBytes = 512;
constexpr unsigned kSixteenZeros = 0xF0;

// libjpeg's callback has no place for it: the client data belongs to the error handlers.
thread_local ProgressiveScans* current = nullptr;

std::uint64_t LowBits(unsigned count) { return (std::uint64_t{1} << count) - 1; }

// Where the set bits of a word are, from the lowest up. It takes no branch.
class Places {
 public:
  explicit Places(std::uint64_t word) {
    static constexpr auto kOfByte = [] {
      std::array<std::array<std::uint8_t, 8>, 256> places{};
      for (unsigned byte = 0; byte < 256; ++byte) {
        for (unsigned bit = 0, next = 0; bit < 8; ++bit) {
          if ((byte >> bit & 1) != 0) places[byte][next++] = bit;
        }
      }
      return places;
    }();
    static constexpr auto kCounts = [] {
      std::array<std::uint8_t, 256> counts{};
      for (unsigned byte = 0; byte < 256; ++byte) counts[byte] = std::popcount(byte);
      return counts;
    }();
    unsigned size = 0;
#pragma GCC unroll 8
    for (unsigned first = 0; first < 64; first += 8) {
      const std::uint8_t byte = word >> first;
      const std::uint64_t eight =
          std::bit_cast<std::uint64_t>(kOfByte[byte]) + first * 0x0101010101010101ULL;
      std::memcpy(&places_[size], &eight, sizeof eight);
      size += kCounts[byte];
    }
    size_ = size;
  }

  unsigned size() const { return size_; }
  unsigned operator[](unsigned index) const { return places_[index]; }

 private:
  std::array<std::uint8_t, 64> places_;
  unsigned size_;
};

// Appends up to 63 bits to `bits`. The cursor must hold 32.
[[gnu::always_inline]] inline void AppendBits(BitCursor& cursor, unsigned count,
                                              std::uint64_t& bits) {
  if (count > 32) [[unlikely]] {
    bits = bits << 32 | cursor.Take(32, LowBits(32));
    cursor.Refill();
    count -= 32;
  }
  bits = bits << count | cursor.Take(count, LowBits(count));
}

}  // namespace

// libjpeg has refused tables whose codes do not fit their lengths.
void ProgressiveScans::Table::Assign(const JHUFF_TBL& codes) {
  codes_ = &codes;
  Code* next = short_.data();
  for (int length = 1, index = 0; length <= kShortBits; ++length) {
    for (int i = 0; i < codes.bits[length]; ++i) {
      next = std::fill_n(next, 1 << (kShortBits - length), Code(length, codes.huffval[index++]));
    }
  }
  std::fill(next, short_.data() + short_.size(), Code());
}

inline ProgressiveScans::Code ProgressiveScans::Table::Find(std::uint64_t bits) const {
  const Code code = short_[bits >> (64 - kShortBits)];
  if (code.length != 0) [[likely]]
    return code;
  const HuffmanCode found = FindCode(*codes_, bits);
  return Code(found.length, codes_->huffval[found.index]);
}

ProgressiveScans::ProgressiveScans(jpeg_decompress_struct& info)
    : info_(info),
      data_(std::make_unique_for_overwrite<std::uint8_t[]>(info.src->bytes_in_buffer +
                                                           kSlackBytes)) {}

void ProgressiveScans::Begin() {
  current = this;
  const bool refines = info_.Ah != 0;
  if (info_.Ss == 0) {
    for (int i = 0; i < info_.comps_in_scan && !refines; ++i) {
      tables_[i].Assign(*info_.dc_huff_tbl_ptrs[info_.cur_comp_info[i]->dc_tbl_no]);
    }
    McuReaderOf(info_) =
        refines ? ReadMcuWith<&ProgressiveScans::RefineDc> : ReadMcuWith<&ProgressiveScans::ReadDc>;
  } else {
    // Such a scan has one component, and an MCU for each of its blocks.
    const jpeg_component_info& component = *info_.cur_comp_info[0];
    tables_[0].Assign(*info_.ac_huff_tbl_ptrs[component.ac_tbl_no]);
    std::vector<std::uint64_t>& masks = masks_[component.component_index];
    masks.resize(std::size_t{component.width_in_blocks} * component.height_in_blocks);
    next_mask_ = masks.data();
    McuReaderOf(info_) =
        refines ? ReadMcuWith<&ProgressiveScans::RefineAc> : ReadMcuWith<&ProgressiveScans::ReadAc>;
  }
  restarts_ = 0;
  LoadInterval();
}

// Leaves libjpeg's source at the marker.
void ProgressiveScans::LoadInterval() {
  jpeg_source_mgr& source = *info_.src;
  std::string_view input = Chars(source.next_input_byte, source.bytes_in_buffer);
  end_ = data_.get();
  Unstuff(input, end_, end_ + input.size());
  std::fill_n(end_, kSlackBytes, 0);
  source.next_input_byte = Unsigned(input);
  source.bytes_in_buffer = input.size();
  cursor_ = {.next = data_.get()};
  mcus_in_interval_ = ended_blocks_ = 0;
  last_dc_ = {};
}

bool ProgressiveScans::Restart() {
  jpeg_source_mgr& source = *info_.src;
  std::string_view input = Chars(source.next_input_byte, source.bytes_in_buffer);
  if (!TakeRestart(input, restarts_++)) return false;
  source.next_input_byte = Unsigned(input);
  source.bytes_in_buffer = input.size();
  LoadInterval();
  return true;
}

template <auto kRead>
boolean ProgressiveScans::ReadMcuWith(j_decompress_ptr info, JBLOCKROW* blocks) {
  ProgressiveScans& scans = *current;
  const bool restarts =
      info->restart_interval != 0 && scans.mcus_in_interval_ == info->restart_interval;
  if (restarts && !scans.Restart()) return FALSE;
  ++scans.mcus_in_interval_;
  BitCursor cursor = scans.cursor_;  // A copy can stay in registers.
  const bool sound = (scans.*kRead)(cursor, blocks);
  scans.cursor_ = cursor;
  return sound && cursor.BitsBefore(scans.end_) >= 0 ? TRUE : FALSE;
}

[[gnu::always_inline]] inline bool ProgressiveScans::ReadDc(BitCursor& cursor, JBLOCKROW* blocks) {
  for (int i = 0; i < info_.blocks_in_MCU; ++i) {
    const int component = info_.MCU_membership[i];
    cursor.Refill();
    const Code code = tables_[component].Find(cursor.bits);
    const unsigned size = code.symbol & 15;
    const int dc = last_dc_[component] += cursor.TakeValue(code.length + size, (1 << size) - 1);
    if (code.length == 0 || std::abs(dc) > 1 << 16) return false;
    (*blocks[i])[0] = static_cast<JCOEF>(dc << info_.Al);
  }
  return true;
}

[[gnu::always_inline]] inline bool ProgressiveScans::RefineDc(BitCursor& cursor,
                                                              JBLOCKROW* blocks) {
  cursor.Refill();
  for (int i = 0; i < info_.blocks_in_MCU; ++i) {
    JCOEF& dc = (*blocks[i])[0];
    dc = static_cast<JCOEF>(dc | cursor.Take(1, 1) << info_.Al);
  }
  return true;
}

[[gnu::always_inline]] inline bool ProgressiveScans::ReadAc(BitCursor& cursor, JBLOCKROW* blocks) {
  std::uint64_t& mask = *next_mask_++;
  if (ended_blocks_ > 0) return --ended_blocks_, true;
  JCOEF* const block = *blocks[0];
  const unsigned last = info_.Se;
  const unsigned shift = info_.Al;
  std::uint64_t added = 0;
  cursor.Refill();
  for (unsigned place = info_.Ss; place <= last; ++place) {
    const Code code = tables_[0].Find(cursor.bits);
    cursor.Refill();
    const unsigned zeros = code.symbol >> 4;
    const unsigned size = code.symbol & 15;
    if (code.length == 0) return false;
    if (size == 0 && code.symbol != kSixteenZeros) {
      ended_blocks_ = LowBits(zeros) + cursor.Take(code.length + zeros, LowBits(zeros));
      break;
    }
    place += zeros;
    const int value = cursor.TakeValue(code.length + size, (1 << size) - 1);
    if (size == 0) continue;
    if (place > last || size + shift > 14) return false;
    block[kZigzag[place]] = static_cast<JCOEF>(value << shift);
    added |= std::uint64_t{1} << place;
  }
  mask |= added;
  return true;
}

// A code counts only the zeros before its new coefficient. After it come the bits of the older
// coefficients that lie among them, and after the last code those of the rest.
[[gnu::always_inline]] inline bool ProgressiveScans::RefineAc(BitCursor& cursor,
                                                              JBLOCKROW* blocks) {
  std::uint64_t& mask = *next_mask_++;
  const unsigned last = info_.Se;
  const std::uint64_t band = (~std::uint64_t{0} >> (63 - last)) & ~LowBits(info_.Ss);
  const std::uint64_t older = mask & band;
  if (ended_blocks_ > 0 && older == 0) return --ended_blocks_, true;

  JCOEF* const block = *blocks[0];
  const int step = 1 << info_.Al;
  const Places olds(older);
  unsigned olds_left = olds.size();
  std::uint64_t corrections = 0;
  cursor.Refill();
  if (ended_blocks_ == 0) {
    const Places empties(band & ~older);
    std::uint64_t added = 0;
    for (unsigned place = info_.Ss, empty = 0; place <= last; ++place, ++empty) {
      const Code code = tables_[0].Find(cursor.bits);
      const unsigned zeros = code.symbol >> 4;
      const unsigned size = code.symbol & 15;
      if (code.length == 0 || size > 1) return false;
      if (size == 0 && code.symbol != kSixteenZeros) {
        ended_blocks_ = (1 << zeros) + cursor.Take(code.length + zeros, LowBits(zeros));
        cursor.Refill();
        break;
      }
      const int sign = cursor.TakeValue(code.length + size, static_cast<int>(size));
      empty += zeros;
      if (empty >= empties.size()) return false;
      const unsigned passed = empties[empty] - place - zeros;
      AppendBits(cursor, passed, corrections);
      cursor.Refill();
      olds_left -= passed;
      place = empties[empty];
      block[kZigzag[place]] = static_cast<JCOEF>(sign * step);
      added |= std::uint64_t{size} << place;
    }
    mask |= added;
  }
  if (ended_blocks_ > 0) {
    --ended_blocks_;
    AppendBits(cursor, olds_left, corrections);
  }

  for (; corrections != 0; corrections &= corrections - 1) {
    JCOEF& value = block[kZigzag[olds[olds.size() - 1 - std::countr_zero(corrections)]]];
    const int growth = step & ~value;  // Away from zero, unless a faulty scan set that bit before.
    const int negative = value >> 15;
    value = static_cast<JCOEF>(value + ((growth ^ negative) - negative));
  }
  return true;
}

}  // namespace joist::image
