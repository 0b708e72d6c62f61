#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "joist/model/column_batch.h"

namespace joist::rows {

// Finds the rows of a batch that surely have the keys of an earlier one, because their Datums have
// the same bits. Numbers do, and so does text from a dictionary. It may miss any repeat.
class Repeats {
 public:
  using Position = ColumnBatch::Position;

  // Gives the rows that are no repeats.
  std::span<const Position> Find(const ColumnBatch& batch, std::span<const std::size_t> fields) {
    searched_ = batch.rows.size() >= kLeastRows && --pause_ < 0;
    if (!searched_) return batch.rows;
    columns_.clear();
    for (const std::size_t field : fields) columns_.push_back(batch.columns[field]);
    distinct_.clear();
    firsts_.resize(batch.rows.size());
    for (std::size_t i = 0; const Position row : batch.rows) {
      std::uint16_t& first = table_[Hash(row)];
      if (first >= distinct_.size() || !Same(distinct_[first], row)) {
        first = distinct_.size();
        distinct_.push_back(row);
      }
      firsts_[i++] = first;
    }
    pause_ = 4 * distinct_.size() > 3 * batch.rows.size() ? kPause : 0;
    return distinct_;
  }

  // From a number for each of the rows that Find gave, makes one for each row of the batch.
  const std::uint32_t* Spread(const std::uint32_t* numbers) {
    if (!searched_) return numbers;
    for (std::uint32_t& first : firsts_) first = numbers[first];
    return firsts_.data();
  }

 private:
  static constexpr std::size_t kLeastRows = 16;
  static constexpr int kPause = 32;  // Batches that are not searched after one with few repeats.
  static constexpr int kTableBits = 12;

  static std::uint64_t Bits(Datum value) { return std::bit_cast<std::uint64_t>(value.as); }

  std::size_t Hash(Position row) const {
    std::uint64_t hash = 0;
    for (const Datum* column : columns_)
      hash = (std::rotl(hash, 32) ^ Bits(column[row])) * 0x9e3779b97f4a7c15;
    return hash >> (64 - kTableBits);
  }

  bool Same(Position a, Position b) const {
    return std::ranges::all_of(columns_, [a, b](const Datum* column) {
      return Bits(column[a]) == Bits(column[b]) && column[a].kind == column[b].kind &&
             column[a].size == column[b].size;
    });
  }

  std::vector<const Datum*> columns_;
  std::array<std::uint16_t, 1 << kTableBits> table_{};  // Places in `distinct_`, perhaps stale.
  std::vector<Position> distinct_;
  std::vector<std::uint32_t> firsts_;
  bool searched_ = false;
  int pause_ = 0;
};

}  // namespace joist::rows
