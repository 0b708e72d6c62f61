#include "joist/mount/sparse_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "joist/base/format.h"
#include "joist/mount/failure.h"

namespace joist::mount {

void RangeSet::Add(Range range) {
  if (range.size() == 0) return;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin() && std::prev(next)->second >= range.begin) --next;
  while (next != ends_.end() && next->first <= range.end) {
    range = {std::min(range.begin, next->first), std::max(range.end, next->second)};
    count_ -= next->second - next->first;
    next = ends_.erase(next);
  }
  ends_.emplace_hint(next, range.begin, range.end);
  count_ += range.size();
}

void RangeSet::RemoveFrom(std::uint64_t offset) {
  while (!ends_.empty() && ends_.rbegin()->second > offset) {
    const auto [begin, end] = *ends_.rbegin();
    ends_.erase(begin);
    count_ -= end - begin;
    if (begin < offset) Add({begin, offset});
  }
}

std::vector<Range> RangeSet::Within(Range range) const {
  std::vector<Range> found;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin() && std::prev(next)->second > range.begin) --next;
  for (; next != ends_.end() && next->first < range.end; ++next) {
    found.push_back({std::max(range.begin, next->first), std::min(range.end, next->second)});
  }
  return found;
}

std::vector<Range> RangeSet::Gaps(Range range) const {
  std::vector<Range> gaps;
  for (const Range& held : Within(range)) {
    if (held.begin > range.begin) gaps.push_back({range.begin, held.begin});
    range.begin = held.end;
  }
  if (range.begin < range.end) gaps.push_back(range);
  return gaps;
}

void ReadExactly(const storage::Descriptor& file, std::uint64_t offset, std::span<char> buffer) {
  const std::optional<std::size_t> count = file.ReadAt(offset, buffer);
  if (count == buffer.size()) return;
  throw Failure(EIO, Formatted("cannot read a local copy: {}",
                               count ? "it has been cut short" : std::strerror(errno)));
}

void WriteExactly(const storage::Descriptor& file, std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count > 0) {
      bytes.remove_prefix(count);
      offset += count;
    } else if (const int code = errno; code != EINTR) {
      throw Failure(code, Formatted("cannot write to the local disk: {}", std::strerror(code)));
    }
  }
}

}  // namespace joist::mount
