#pragma once

#include <string>
#include <string_view>

#include "joist/formats/input.h"
#include "joist/formats/line_reader.h"
#include "joist/formats/reader.h"

namespace joist::formats {

inline constexpr std::string_view kNotUtf8 =
    "the line is not valid UTF-8; --encoding names another";

// A file's contents as UTF-8, from the named encoding; empty means that they are UTF-8 already.
// Bytes that the encoding does not allow come out as 0xFF, which no UTF-8 check passes.
Input OpenAsUtf8(const std::string& path, const std::string& encoding);

// The lines of a text table, whichever line ends it has. Throws UsageError for a file that is
// UTF-16 when no encoding is named, or that is no text at all.
LineReader OpenTableLines(const std::string& path, const ReadOptions& options, ByteRange range);

}  // namespace joist::formats
