#include "joist/model/column_batch.h"

#include <array>
#include <numeric>

namespace joist {

std::span<const ColumnBatch::Position> ColumnBatch::FirstRows(std::size_t count) {
  static constexpr auto kAll = [] {
    std::array<Position, kCapacity> all{};
    std::ranges::iota(all, 0);
    return all;
  }();
  return std::span(kAll).first(count);
}

}  // namespace joist
