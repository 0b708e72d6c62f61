#include "joist/exec/tracker.h"

#include <algorithm>

namespace joist {

std::vector<OffsetRange> OffsetRange::Split(std::int64_t most) const {
  if (end <= begin) return {*this};
  std::vector<OffsetRange> pieces;
  std::int64_t start = begin;
  for (std::int64_t left = (end - begin - 1) / std::max<std::int64_t>(most, 1) + 1; left > 0;
       --left) {
    pieces.push_back({start, start + (end - start) / left});
    start = pieces.back().end;
  }
  return pieces;
}

void KeepWithin(std::int64_t end, OffsetRange given, std::optional<OffsetRange>& rest) {
  if (!rest || end == given.end) return;
  rest->end = std::min(rest->end, end);
  if (rest->begin >= rest->end) rest.reset();
}

}  // namespace joist
