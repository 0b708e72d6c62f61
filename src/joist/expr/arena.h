#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/units.h"
#include "joist/model/column_batch.h"

namespace joist::expr {

// What Python would raise. It is no Error, so that a step can tell it from a later step's failure.
struct Fault {
  std::string type;  // Such as "ZeroDivisionError".
  std::string message;
};

[[noreturn]] void Raise(std::string_view type, std::string message);

// Holds what an evaluation makes until Reset(), and bounds its memory and its work.
class Arena {
 public:
  static constexpr std::size_t kMostBytes = 256 * kMiB;

  // Raises MemoryError for what is larger than kMostBytes by itself.
  static void CheckSize(std::size_t count, std::size_t each = 1);

  std::span<char> Chars(std::size_t count) { return {Allocate(count), count}; }
  std::span<Datum> Items(std::size_t count);
  Datum Keep(std::string_view text, Datum::Kind kind = Datum::kStr);
  Datum Keep(Datum::Kind kind, std::span<const Datum> items);
  // Counts bytes against the limit without allocating. A turn of a loop counts as one item.
  void Charge(std::size_t bytes);

  void Reset();

 private:
  static constexpr std::size_t kChunkBytes = 64 * kKiB;

  char* Allocate(std::size_t bytes);

  std::vector<std::unique_ptr<char[]>> chunks_;  // The first has kChunkBytes.
  std::span<char> free_;
  std::size_t charged_ = 0;
};

}  // namespace joist::expr
