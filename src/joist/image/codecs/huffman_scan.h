#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "joist/image/codecs/jpeg_scan.h"

namespace joist::image {

// Reads the coefficients of a baseline JPEG scan in libjpeg's place, for that step is over half of
// the main job's CPU time. It is faster because it never has to pause for more input, so it can
// drop stuffed bytes ahead of time, and take up to two codes and their values in one step.
//
// It handles only flawless data. At anything else it hands the scan back to libjpeg, so the
// coefficients, warnings and errors are always the ones that libjpeg would give.
class HuffmanScan {
 public:
  // Whether this can read the scan of a decompressor that has just started.
  static bool Suits(const jpeg_decompress_struct& info);

  // Takes over from `info`, whose source must hold the whole file, until destroyed. A thread may
  // have one at a time.
  explicit HuffmanScan(jpeg_decompress_struct& info);
  HuffmanScan(const HuffmanScan&) = delete;
  HuffmanScan& operator=(const HuffmanScan&) = delete;
  ~HuffmanScan();

  bool handed_back() const { return handed_back_; }

 private:
  // What a code stands for.
  struct Symbol {
    std::uint8_t bits = 0;     // Of the code and the value after it. Zero when there is no code.
    std::uint8_t advance = 0;  // From the last coefficient to this one.
    std::uint16_t mask = 0;    // Selects the value.
  };

  // What one lookup finds. When a symbol and its value leave room for the next code, that symbol is
  // the lead, and `last` counts the bits and advance of both. Otherwise the lead is a zero for the
  // next coefficient, which does no harm and saves a branch.
  struct Step {
    Symbol last;
    JCOEF lead_value = 0;
    std::uint8_t lead_advance = 1;
    std::uint8_t lead_bits = 0;
  };
  // A Step in one register. The compiler gives each field of a struct its own, and runs out.
  using PackedStep = std::uint64_t;

  template <bool kIsDc>
  class Table {
   public:
    explicit Table(const JHUFF_TBL& codes);
    // Both take the coming bits, the first one highest. Short gives no code for a long one.
    PackedStep Short(std::uint64_t bits) const {
      return std::bit_cast<PackedStep>(short_[bits >> (64 - kShortBits)]);
    }
    Symbol Long(std::uint64_t bits) const;

   private:
    static constexpr int kShortBits = kIsDc ? 8 : 10;  // More would crowd the cache.
    Symbol SymbolAt(int index, int length) const;
    void Fill(Step* steps, Step lead) const;

    const JHUFF_TBL& codes_;
    std::array<Step, 1 << kShortBits> short_;
  };
  using DcTable = Table<true>;
  using AcTable = Table<false>;

  // What one block of each MCU is read with.
  struct Coding {
    const DcTable* dc = nullptr;
    const AcTable* ac = nullptr;
    JCOEF* last_dc = nullptr;
  };

  // A coefficient takes at most 31 bits, and the cursor looks eight bytes ahead.
  static constexpr std::ptrdiff_t kMostMcuBytes = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4 + 16;
  static constexpr std::ptrdiff_t kWindowBytes = 4 * kMostMcuBytes;

  static int Take(BitCursor& cursor, Symbol symbol) {
    return cursor.TakeValue(symbol.bits, symbol.mask);
  }
  bool Read(JBLOCKROW* blocks);
  static bool ReadBlock(const Coding& coding, BitCursor& cursor, JCOEF* block);
  bool Restart();
  void FillWindow();
  std::ptrdiff_t UnreadBits() const { return cursor_.BitsBefore(end_); }
  boolean HandBack(JBLOCKROW* blocks);

  jpeg_decompress_struct& info_;
  ReadMcu& hook_;
  const ReadMcu libjpeg_read_;
  bool handed_back_ = false;
  std::size_t mcus_read_ = 0;
  unsigned mcus_in_interval_ = 0;
  unsigned restarts_ = 0;
  std::array<JCOEF, MAX_COMPS_IN_SCAN> last_dc_{};
  std::array<std::optional<DcTable>, NUM_HUFF_TBLS> dc_;
  std::array<std::optional<AcTable>, NUM_HUFF_TBLS> ac_;
  std::array<Coding, D_MAX_BLOCKS_IN_MCU> codings_;

  std::string_view input_;  // What has not reached the window.
  bool at_marker_ = false;  // Or at the end of the file.
  // Scan data without its stuffed bytes. A damaged MCU may run on into the slack.
  std::array<std::uint8_t, kWindowBytes + kMostMcuBytes> window_{};
  std::uint8_t* end_ = window_.data();
  BitCursor cursor_{.next = end_};
};

}  // namespace joist::image
