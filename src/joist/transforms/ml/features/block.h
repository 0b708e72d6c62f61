#pragma once

// MLTransform works on blocks of rows, with its own columns laid out flat. Its loops then run over
// plain arrays, and in write mode the runner stores one element for thousands of rows.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "joist/transforms/ml/features/feature.h"

namespace joist::ml {

// The values of one column.
struct FlatColumn {
  // `shape` has a varint for each value, and those of a list's items follow the list's own.
  static constexpr std::uint64_t kNull = 0;
  static constexpr std::uint64_t kLeaf = 1;
  static constexpr std::uint64_t kList = 2;  // Plus its length.

  std::size_t number_count() const { return leaves.size() / sizeof(double); }
  double number(std::size_t leaf) const {
    double x = 0;
    std::memcpy(&x, leaves.data() + leaf * sizeof x, sizeof x);
    return x;
  }
  // Views into this column, for all leaves.
  void GetTokens(std::vector<std::string_view>& tokens) const;

  Bytes shape;
  Bytes leaves;  // Doubles, or as varints the lengths of the tokens in `text`.
  Bytes text;
};
JOIST_SCHEMA(FlatColumn, shape, leaves, text);

// Rows that share a timestamp and a window.
struct Block {
  std::int64_t rows = 0;
  std::vector<FlatColumn> columns;  // One for each feature.
  Bytes others;                     // The other fields, packed row by row.
};
JOIST_SCHEMA(Block, rows, columns, others);

// Which fields of a row go where in a block.
struct BlockLayout {
  // No two features have the same column.
  BlockLayout(Schema schema, std::span<const Fitted> features);

  std::vector<std::size_t> columns;
  std::vector<std::size_t> others;
};

// Text is split into tokens here, so analysing and applying see the same ones.
PCollection<Block> PackBlocks(const PCollection<Row>& rows, std::span<const Fitted> features);

}  // namespace joist::ml
