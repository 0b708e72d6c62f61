#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "joist/base/units.h"
#include "joist/transforms/io/file_read.h"
#include "joist/transforms/io/file_write.h"

namespace joist {

struct ReadTextOptions {
  // A longer line is a bad record.
  std::size_t max_line_bytes = 64 * kMiB;
};

// Each line, as the bytes that it is, without its LF or CRLF.
FileRead<std::string> ReadText(std::string pattern = {}, ReadTextOptions options = {});

// Each element, followed by LF.
inline LineWrite WriteText(std::string prefix, ShardOptions options = {}) {
  return {"WriteText", std::move(prefix), std::move(options)};
}

}  // namespace joist
