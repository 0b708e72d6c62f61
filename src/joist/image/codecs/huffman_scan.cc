#include "joist/image/codecs/huffman_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "joist/image/bytes.h"

namespace joist::image {
namespace {

constexpr unsigned kLastCoefficient = DCTSIZE2 - 1;
// An advance that no run of zeros can add up to.
constexpr std::uint8_t kEndOfBlock = 128;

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
      BitCursor cursor{.bits = at << (64 - kShortBits)};
      const auto value = static_cast<JCOEF>(Take(cursor, symbol));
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
  const HuffmanCode code = FindCode(codes_, bits);
  return code.length == 0 ? Symbol() : SymbolAt(code.index, code.length);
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

bool HuffmanScan::Suits(const jpeg_decompress_struct& info) {
  // A lossless scan has other values in Ss and Se.
  return !info.buffered_image && !info.progressive_mode && !info.arith_code && info.Ss == 0 &&
         info.Se == kLastCoefficient;
}

HuffmanScan::HuffmanScan(jpeg_decompress_struct& info)
    : info_(info),
      hook_(McuReaderOf(info)),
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
[[gnu::always_inline]] inline bool HuffmanScan::ReadBlock(const Coding& coding, BitCursor& cursor,
                                                          JCOEF* block) {
  const AcTable& ac = *coding.ac;
  Symbol symbol = std::bit_cast<Step>(coding.dc->Short(cursor.bits)).last;
  cursor.Refill();
  if (symbol.bits == 0) [[unlikely]] {
    symbol = coding.dc->Long(cursor.bits);
    if (symbol.bits == 0) return false;
  }
  const auto dc = static_cast<JCOEF>(*coding.last_dc + Take(cursor, symbol));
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
        Take(cursor, {.bits = step.lead_bits});
        block[kLastCoefficient] = lead_value;
        return lead == kLastCoefficient;
      }
      block[kZigzag[lead]] = lead_value;
      const auto value = static_cast<JCOEF>(Take(cursor, step.last));
      if (index == kLastCoefficient) block[index] = value;
      return index == kLastCoefficient || index >= kEndOfBlock;
    }
    const std::size_t lead_place = kZigzag[lead];
    const std::size_t place = kZigzag[index];
    const auto value = static_cast<JCOEF>(Take(cursor, step.last));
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
  BitCursor cursor = cursor_;  // A copy can stay in registers.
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
  if (UnreadBits() >= 8 || !TakeRestart(input_, restarts_++)) return false;
  at_marker_ = false;
  end_ = window_.data();
  cursor_ = {.next = end_};
  last_dc_ = {};
  mcus_in_interval_ = 0;
  return true;
}

void HuffmanScan::FillWindow() {
  const std::ptrdiff_t kept = end_ - cursor_.next;
  std::memmove(window_.data(), cursor_.next, kept);
  cursor_.next = window_.data();
  end_ = window_.data() + kept;
  at_marker_ = Unstuff(input_, end_, window_.data() + kWindowBytes);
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
