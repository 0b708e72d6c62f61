#include "joist/formats/line_reader.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "joist/base/format.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

// Counts the lines before an offset. Counts are remembered, or a file with a bad line in each of
// its ranges would be read once for every range.
std::int64_t LinesBefore(const storage::InputFile& file, std::uint64_t offset) {
  using Version = std::tuple<std::string, std::uint64_t, std::int64_t>;
  constexpr std::size_t kRememberedFiles = 64;
  static std::mutex mutex;
  static std::map<Version, std::map<std::uint64_t, std::int64_t>> known;

  const auto info = storage::FileSystemFor(file.path()).Stat(file.path());
  const std::scoped_lock lock(mutex);
  if (known.size() > kRememberedFiles) known.clear();
  auto& counts = known[{file.path(), file.size(), info ? info->modified_nanos : 0}];
  counts.emplace(0, 0);
  auto [at, lines] = std::pair<std::uint64_t, std::int64_t>(*std::prev(counts.upper_bound(offset)));
  std::string buffer(128 * kKiB, '\0');
  while (at < offset) {
    const std::size_t count =
        file.ReadAt(at, {buffer.data(), std::min<std::size_t>(buffer.size(), offset - at)});
    if (count == 0) break;
    lines += std::count(buffer.data(), buffer.data() + count, '\n');
    at += count;
  }
  return counts[offset] = lines;
}

}  // namespace

LineReader::LineReader(Input input, const LineOptions& options)
    : input_(std::move(input)),
      max_line_bytes_(std::min(options.max_line_bytes, kMaxRecordBytes)),
      lone_cr_(options.lone_cr),
      end_(options.range.end) {
  const std::uint64_t begin = options.range.begin;
  if (input_.file() == nullptr || lone_cr_) end_ = begin == 0 ? ByteRange().end : 0;
  if (begin < end_ && input_.file() != nullptr) input_.file()->Expect(begin, end_);
  if (begin >= end_) {
    end_ = 0;
  } else if (begin > 0) {
    input_.Seek(begin - 1);
    DiscardLine(end_);
    start_ = input_.offset();
  } else if (input_.Ensure(kByteOrderMark.size()) && input_.window().starts_with(kByteOrderMark)) {
    input_.Consume(kByteOrderMark.size());
    end_ = std::max<std::uint64_t>(end_, kByteOrderMark.size() + 1);
  }
}

std::size_t LineReader::FindLineEnd(std::size_t from) const {
  return lone_cr_ ? input_.window().find_first_of("\r\n", from) : input_.window().find('\n', from);
}

std::size_t LineReader::SizeWithLineEnd(std::size_t size) {
  if (size == input_.window().size()) return size;
  const bool crlf =
      input_.window()[size] == '\r' && input_.Ensure(size + 2) && input_.window()[size + 1] == '\n';
  return size + (crlf ? 2 : 1);
}

// The place of the next line end, or of the end of the file. Nullopt when it is past the limit.
std::optional<std::size_t> LineReader::ReadToLineEnd(std::size_t from) {
  std::size_t size = FindLineEnd(from);
  while (size == kNotFound) {
    from = input_.window().size();
    size = from <= max_line_bytes_ && input_.Fill() ? FindLineEnd(from) : from;
  }
  return size <= max_line_bytes_ ? std::optional(size) : std::nullopt;
}

void LineReader::DiscardLine(std::uint64_t limit) {
  do {
    if (const std::size_t size = FindLineEnd(0); size != kNotFound) {
      input_.Consume(SizeWithLineEnd(size));
      return;
    }
    input_.Consume(input_.window().size());
  } while (input_.offset() < limit && input_.Fill());
}

ReadStatus LineReader::NextSlowly(std::string_view& line) {
  held_ = 0;
  if (input_.offset() >= end_) return ReadStatus::kEnd;
  count_ += 1 + std::exchange(extra_lines_, 0);
  const std::optional<std::size_t> size = ReadToLineEnd(0);
  if (!size) {
    DiscardLine(ByteRange().end);
    rejection_ = Reject(kLineTooLong,
                        Formatted("the line is over the limit of {}; each record needs its own",
                                  FormatBytes(max_line_bytes_)))
                     .error();
    return ReadStatus::kRejected;
  }
  if (*size == input_.window().size()) {
    end_ = 0;
    if (auto damage = input_.TakeDamage()) {
      rejection_ = std::move(*damage);
      return ReadStatus::kRejected;
    }
    if (*size == 0) return ReadStatus::kEnd;
  }
  first_held_ = held_ = SizeWithLineEnd(*size);
  line = WithoutCr(input_.window().substr(0, *size));
  return ReadStatus::kRecord;
}

bool LineReader::Extend(std::string_view& line) {
  const std::optional<std::size_t> size = ReadToLineEnd(held_);
  if (!size || held_ == input_.window().size()) return false;
  held_ = SizeWithLineEnd(*size);
  ++extra_lines_;
  line = WithoutCr(input_.window().substr(0, *size));
  return true;
}

std::string_view LineReader::Retreat() {
  held_ = first_held_;
  extra_lines_ = 0;
  std::string_view line = input_.window().substr(0, held_);
  if (line.ends_with('\n')) line.remove_suffix(1);
  return WithoutCr(line);
}

std::int64_t LineReader::line() const {
  if (!lines_before_) lines_before_ = start_ == 0 ? 0 : LinesBefore(*input_.file(), start_);
  return *lines_before_ + count_;
}

}  // namespace joist::formats
