#include "joist/image/codecs/huffman_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "joist/image/bytes.h"

namespace joist::image {
namespace {

// The start of libjpeg's private struct jpeg_entropy_decoder, which no installed header declares.
struct EntropyDecoder {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*);
};
static_assert(LIBJPEG_TURBO_VERSION_NUMBER / 1000 == 3002, "compare EntropyDecoder with jpegint.h");

constexpr int kLongestCode = 16;
constexpr unsigned kLastCoefficient = DCTSIZE2 - 1;
// An advance that no run of zeros can add up to.
constexpr std::uint8_t kEndOfBlock = 128;

// Where each coefficient of the stream lies in its block: to and fro along the diagonals.
constexpr auto kZigzag = [] {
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

// libjpeg's callback has no place for it: the client data belongs to the error handlers.
thread_local HuffmanScan* current = nullptr;

}  // namespace

// libjpeg has refused tables whose codes do not fit their lengths.
template <bool kIsDc>
HuffmanScan::Table<kIsDc>::Table(const JHUFF_TBL& codes) : codes_(codes) {
  Fill(short_.data(), {});
  for (std::uint64_t at = 0; !kIsDc && at < short_.size();) {
    const Symbol symbol = short_[at].last;
    const bool leads = symbol.bits > 0 && symbol.bits < kShortBits && symbol.advance != kEndOfBlock;
    if (leads) {
      const auto value = static_cast<JCOEF>(Cursor{.bits = at << (64 - kShortBits)}.Take(symbol));
      Fill(&short_[at],
           {.lead_value = value, .lead_advance = symbol.advance, .lead_bits = symbol.bits});
    }
    at += leads ? 1 << (kShortBits - symbol.bits) : 1;
  }
}

// Among the steps that start with a lead, sets those in which a whole code follows it.
template <bool kIsDc>
void HuffmanScan::Table<kIsDc>::Fill(Step* steps, Step lead) const {
  const int room = kShortBits - lead.lead_bits;
  for (int length = 1, index = 0; length <= room; ++length) {
    for (int i = 0; i < codes_.bits[length]; ++i) {
      Step step = lead;
      step.last = SymbolAt(index++, length);
      step.last.bits += lead.lead_bits;
      if (lead.lead_bits > 0) step.last.advance += lead.lead_advance;
      steps = std::fill_n(steps, 1 << (room - length), step);
    }
  }
}

template <bool kIsDc>
[[gnu::noinline]] HuffmanScan::Symbol HuffmanScan::Table<kIsDc>::Long(std::uint64_t bits) const {
  for (int length = 1, index = 0, first_code = 0; length <= kLongestCode; ++length) {
    const int rank = static_cast<int>(bits >> (64 - length)) - first_code;
    const int count = codes_.bits[length];
    if (rank < count) return SymbolAt(index + rank, length);
    index += count;
    first_code = 2 * (first_code + count);
  }
  return {};
}

template <bool kIsDc>
HuffmanScan::Symbol HuffmanScan::Table<kIsDc>::SymbolAt(int index, int length) const {
  const int zeros = codes_.huffval[index] >> 4;
  const int size = codes_.huffval[index] & 15;
  const bool ends_block = !kIsDc && size == 0 && zeros != 15;
  return {.bits = static_cast<std::uint8_t>(length + size),
          .advance = static_cast<std::uint8_t>(ends_block ? kEndOfBlock : zeros + 1),
          .mask = static_cast<std::uint16_t>((1 << size) - 1)};
}

// Leaves at least 56 bits, so that after any symbol there are enough to look up the next.
inline void HuffmanScan::Cursor::Refill() {
  std::uint64_t word = 0;
  std::memcpy(&word, next, sizeof word);
  bits |= (std::endian::native == std::endian::little ? std::byteswap(word) : word) >> count;
  next += (63 - count) / 8;
  count |= 56;
}

// The lower half of a value's range stands for negative numbers.
inline int HuffmanScan::Cursor::Take(Symbol symbol) {
  const int mask = symbol.mask;
  const int raw = static_cast<int>(std::rotl(bits, symbol.bits) & symbol.mask);
  bits <<= symbol.bits;
  count -= symbol.bits;
  return raw - (mask & ((2 * raw - mask) >> 31));
}

bool HuffmanScan::Suits(const jpeg_decompress_struct& info) {
  // A lossless scan has other values in Ss and Se.
  return !info.buffered_image && !info.progressive_mode && !info.arith_code && info.Ss == 0 &&
         info.Se == kLastCoefficient;
}

HuffmanScan::HuffmanScan(jpeg_decompress_struct& info)
    : info_(info),
      hook_(reinterpret_cast<EntropyDecoder*>(info.entropy)->decode_mcu),
      libjpeg_read_(hook_),
      input_(Chars(info.src->next_input_byte, info.src->bytes_in_buffer)) {
  for (int i = 0; i < info.blocks_in_MCU; ++i) {
    const jpeg_component_info& component = *info.cur_comp_info[info.MCU_membership[i]];
    auto& dc = dc_[component.dc_tbl_no];
    auto& ac = ac_[component.ac_tbl_no];
    if (!dc) dc.emplace(*info.dc_huff_tbl_ptrs[component.dc_tbl_no]);
    if (!ac) ac.emplace(*info.ac_huff_tbl_ptrs[component.ac_tbl_no]);
    codings_[i] = {&*dc, &*ac, &last_dc_[info.MCU_membership[i]]};
  }
  current = this;
  hook_ = [](j_decompress_ptr, JBLOCKROW* blocks) -> boolean {
    return current->Read(blocks) ? TRUE : current->HandBack(blocks);
  };
}

HuffmanScan::~HuffmanScan() { hook_ = libjpeg_read_; }

// Each lookup comes before the refill, which then overlaps with it. Both come before the stores of
// the step before, because on many processors a load waits to learn where earlier stores go.
[[gnu::always_inline]] inline bool HuffmanScan::ReadBlock(const Coding& coding, Cursor& cursor,
                                                          JCOEF* block) {
  const AcTable& ac = *coding.ac;
  Symbol symbol = std::bit_cast<Step>(coding.dc->Short(cursor.bits)).last;
  cursor.Refill();
  if (symbol.bits == 0) [[unlikely]] {
    symbol = coding.dc->Long(cursor.bits);
    if (symbol.bits == 0) return false;
  }
  const auto dc = static_cast<JCOEF>(*coding.last_dc + cursor.Take(symbol));
  PackedStep next = ac.Short(cursor.bits);
  cursor.Refill();
  block[0] = *coding.last_dc = dc;
  for (std::size_t index = 0;;) {
    if (std::bit_cast<Step>(next).last.bits == 0) [[unlikely]] {
      symbol = ac.Long(cursor.bits);
      if (symbol.bits == 0) return false;
      next = std::bit_cast<PackedStep>(Step{.last = symbol});
    }
    const auto step = std::bit_cast<Step>(next);
    const std::size_t lead = index + step.lead_advance;
    const JCOEF lead_value = step.lead_value;
    index += step.last.advance;
    if (index >= kLastCoefficient) [[unlikely]] {
      if (lead >= kLastCoefficient && step.lead_bits > 0) {  // The next code is another block's.
        cursor.Take({.bits = step.lead_bits});
        block[kLastCoefficient] = lead_value;
        return lead == kLastCoefficient;
      }
      block[kZigzag[lead]] = lead_value;
      const auto value = static_cast<JCOEF>(cursor.Take(step.last));
      if (index == kLastCoefficient) block[index] = value;
      return index == kLastCoefficient || index >= kEndOfBlock;
    }
    const std::size_t lead_place = kZigzag[lead];
    const std::size_t place = kZigzag[index];
    const auto value = static_cast<JCOEF>(cursor.Take(step.last));
    next = ac.Short(cursor.bits);
    cursor.Refill();
    block[lead_place] = lead_value;
    block[place] = value;
  }
}

bool HuffmanScan::Read(JBLOCKROW* blocks) {
  const bool restarts = info_.restart_interval != 0 && mcus_in_interval_ == info_.restart_interval;
  if (restarts && !Restart()) return false;
  if (!at_marker_ && end_ - cursor_.next < kMostMcuBytes) FillWindow();
  Cursor cursor = cursor_;  // A copy can stay in registers.
  cursor.Refill();
  for (int i = 0; i < info_.blocks_in_MCU; ++i) {
    if (!ReadBlock(codings_[i], cursor, *blocks[i])) return false;
  }
  cursor_ = cursor;
  if (UnreadBits() < 0) return false;
  ++mcus_in_interval_;
  ++mcus_read_;
  return true;
}

bool HuffmanScan::Restart() {
  const std::array marker = {'\xFF', static_cast<char>(JPEG_RST0 + restarts_++ % 8)};
  if (UnreadBits() >= 8 || !input_.starts_with(std::string_view(marker))) return false;
  input_.remove_prefix(marker.size());
  at_marker_ = false;
  end_ = window_.data();
  cursor_ = {.next = end_};
  last_dc_ = {};
  mcus_in_interval_ = 0;
  return true;
}

// In the file, a zero follows each 0xFF of the data. Anything else after one is a marker.
void HuffmanScan::FillWindow() {
  const std::ptrdiff_t kept = end_ - cursor_.next;
  std::memmove(window_.data(), cursor_.next, kept);
  cursor_.next = window_.data();
  end_ = window_.data() + kept;
  while (!at_marker_ && end_ < window_.data() + kWindowBytes) {
    const std::string_view room = input_.substr(0, window_.data() + kWindowBytes - end_);
    const std::size_t plain = std::min(room.find('\xFF'), room.size());
    std::memcpy(end_, room.data(), plain);
    end_ += plain;
    input_.remove_prefix(plain);
    if (plain < room.size() && input_.starts_with(std::string_view("\xFF\0", 2))) {
      *end_++ = 0xFF;
      input_.remove_prefix(2);
    } else {
      at_marker_ = plain < room.size() || input_.empty();
    }
  }
}

// libjpeg's reader is still at the start of the scan, and catches up by reading it again.
boolean HuffmanScan::HandBack(JBLOCKROW* blocks) {
  handed_back_ = true;
  hook_ = libjpeg_read_;
  for (std::size_t i = 0; i < mcus_read_; ++i) libjpeg_read_(&info_, blocks);
  for (JBLOCKROW block : std::span(blocks, info_.blocks_in_MCU)) std::ranges::fill(*block, 0);
  return libjpeg_read_(&info_, blocks);
}

}  // namespace joist::image
