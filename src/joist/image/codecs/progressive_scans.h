#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "joist/image/codecs/jpeg_scan.h"

namespace joist::image {

// Reads the scans of a progressive JPEG in libjpeg's place. A refining scan has a bit for each
// coefficient that is not zero yet, and libjpeg branches on every coefficient to find those. This
// keeps a mask of them for each block, and takes the bits between two codes at once.
//
// It handles only flawless data. At anything else jpeg_consume_input gives JPEG_SUSPENDED, and the
// file has to be read anew without it.
class ProgressiveScans {
 public:
  static bool Suits(const jpeg_decompress_struct& info) {
    return info.buffered_image && info.progressive_mode && !info.arith_code;
  }

  // The source of `info` must hold the whole file. A thread may have one at a time.
  explicit ProgressiveScans(jpeg_decompress_struct& info);

  // Takes over the scan that libjpeg has just started. It must read every one of them.
  void Begin();

 private:
  // A symbol is a run of zeros in its upper four bits, and the size of a value in its lower four.
  struct Code {
    std::uint8_t length = 0;  // Zero for none.
    std::uint8_t symbol = 0;
  };

  class Table {
   public:
    void Assign(const JHUFF_TBL& codes);
    Code Find(std::uint64_t bits) const;

   private:
    static constexpr int kShortBits = 10;

    const JHUFF_TBL* codes_ = nullptr;
    std::array<Code, 1 << kShortBits> short_;
  };

  template <auto kRead>
  static boolean ReadMcuWith(j_decompress_ptr info, JBLOCKROW* blocks);
  bool ReadDc(BitCursor& cursor, JBLOCKROW* blocks);
  bool RefineDc(BitCursor& cursor, JBLOCKROW* blocks);
  bool ReadAc(BitCursor& cursor, JBLOCKROW* blocks);
  bool RefineAc(BitCursor& cursor, JBLOCKROW* blocks);
  bool Restart();
  void LoadInterval();

  jpeg_decompress_struct& info_;
  std::array<Table, MAX_COMPS_IN_SCAN> tables_;
  // For each block of each component, which coefficients are not zero, in the stream's order.
  std::array<std::vector<std::uint64_t>, MAX_COMPONENTS> masks_;
  std::uint64_t* next_mask_ = nullptr;

  // The data up to the next marker, without its stuffed bytes.
  std::unique_ptr<std::uint8_t[]> data_;
  std::uint8_t* end_ = nullptr;
  BitCursor cursor_;
  unsigned restarts_ = 0;
  unsigned mcus_in_interval_ = 0;
  unsigned ended_blocks_ = 0;  // Those to come that have no new coefficient.
  std::array<int, MAX_COMPS_IN_SCAN> last_dc_{};
};

}  // namespace joist::image
