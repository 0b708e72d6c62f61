#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "joist/formats/input.h"
#include "joist/formats/reader.h"

namespace joist::formats {

struct LineOptions {
  ByteRange range;
  std::size_t max_line_bytes = kMiB;
  // Whether a CR alone ends a line, as LF and CRLF always do. Such a file is not split.
  bool lone_cr = false;
};

// Streams lines without their ends, and without a byte-order mark at the start of the file.
// A line over the limit is rejected without being held. Not thread-safe.
class LineReader {
 public:
  LineReader(Input input, const LineOptions& options);

  // The line is valid until the next call. Its end or a NUL follows it, and Input::kPadding bytes
  // after it may be read.
  [[nodiscard]] ReadStatus Next(std::string_view& line) {
    input_.Consume(held_);
    const std::string_view window = input_.window();
    const std::size_t size = lone_cr_ ? std::string_view::npos : window.find('\n');
    if (size > max_line_bytes_ || input_.offset() >= end_) [[unlikely]] {
      return NextSlowly(line);
    }
    count_ += 1 + extra_lines_;
    extra_lines_ = 0;
    first_held_ = held_ = size + 1;
    line = WithoutCr(window.substr(0, size));
    return ReadStatus::kRecord;
  }

  // Joins the following line to the current one, with the line end between them. False at the
  // end of the file or at the limit, which leaves `line` invalid.
  bool Extend(std::string_view& line);
  // Undoes every Extend() and gives the current line again.
  std::string_view Retreat();

  const Rejection& rejection() const { return rejection_; }
  // The number of the current line in the whole file, from 1. In a later range, the first call
  // counts the lines before it, so ask only when it is needed.
  std::int64_t line() const;
  // Where the following line starts.
  std::uint64_t next_offset() const { return input_.offset() + held_; }

 private:
  static std::string_view WithoutCr(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
  }

  std::size_t FindLineEnd(std::size_t from) const;
  std::size_t SizeWithLineEnd(std::size_t size);
  std::optional<std::size_t> ReadToLineEnd(std::size_t from);
  void DiscardLine(std::uint64_t limit);
  ReadStatus NextSlowly(std::string_view& line);

  Input input_;
  std::size_t max_line_bytes_;
  bool lone_cr_;
  std::uint64_t end_;
  std::uint64_t start_ = 0;     // Of the first line of a later range.
  std::size_t held_ = 0;        // The current line and its end, still in the window.
  std::size_t first_held_ = 0;  // The same before Extend().
  std::int64_t count_ = 0;
  std::int64_t extra_lines_ = 0;
  mutable std::optional<std::int64_t> lines_before_;
  Rejection rejection_;
};

}  // namespace joist::formats
