#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/formats/columns.h"

namespace joist::formats {

// What the readers share whose records name their own fields, in any order.
class KeyedReader : public RowReader {
 protected:
  KeyedReader(Selection selection, const ReadOptions& options)
      : fields_(selection.schema.fields()),
        rejects_others_(RejectsOtherFields(options)),
        index_(std::move(selection.columns), /*exact=*/rejects_others_),
        ranks_(fields_.size()) {
    SetSchema(selection.schema, std::move(selection.found));
  }

  void BeginRow(Row& row) {
    row.Reuse(schema());
    std::ranges::fill(ranks_, kUnset);
  }

  // Whether a key may fill this column, which it may unless a better one has.
  bool Claim(const ColumnIndex::Target& target) {
    if (target.rank > ranks_[target.column]) return false;
    ranks_[target.column] = target.rank;
    return true;
  }

  // Calls `fill(field, value)`, which gives OrRejection<void>, for each column of a key.
  OrRejection<void> Fill(std::string_view key, Row& row, auto fill) {
    const auto& targets = index_.Find(key);
    if (targets.empty() && rejects_others_) return std::unexpected(UnknownField(key));
    for (const ColumnIndex::Target& target : targets) {
      if (!Claim(target)) continue;
      if (auto filled = fill(fields_[target.column], row[target.column]); !filled) return filled;
    }
    return {};
  }

  // Sets the columns that no key filled to null.
  ReadStatus EndRow(Row& row) {
    for (std::size_t i = 0; i < ranks_.size(); ++i) {
      if (ranks_[i] != kUnset) continue;
      if (auto set = SetAbsent(fields_[i], row[i]); !set) return Rejected(set.error());
    }
    return ReadStatus::kRecord;
  }

  const std::span<const Field> fields_;
  const bool rejects_others_;
  ColumnIndex index_;

 private:
  static constexpr int kUnset = std::numeric_limits<int>::max();

  std::vector<int> ranks_;  // Of the key that filled each column of this record.
};

}  // namespace joist::formats
