#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/storage/descriptor.h"

namespace joist::mount {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

// A set of byte offsets.
class RangeSet {
 public:
  void Add(Range range);
  void RemoveFrom(std::uint64_t offset);

  // What the set has of `range`, and what it lacks, in order.
  std::vector<Range> Within(Range range) const;
  std::vector<Range> Gaps(Range range) const;
  std::uint64_t count() const { return count_; }

 private:
  std::map<std::uint64_t, std::uint64_t> ends_;  // By beginning. No two touch.
  std::uint64_t count_ = 0;
};

// Whole reads and writes of a local file. They throw Failure, with the disk's own errno for a
// write.
void ReadExactly(const storage::Descriptor& file, std::uint64_t offset, std::span<char> buffer);
void WriteExactly(const storage::Descriptor& file, std::uint64_t offset, std::string_view bytes);

}  // namespace joist::mount
