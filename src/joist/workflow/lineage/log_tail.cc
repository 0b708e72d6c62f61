#include "joist/workflow/lineage/log_tail.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "joist/storage/local_file_system.h"

namespace joist::workflow {

std::string LogTail(const std::string& path, std::size_t lines, std::size_t bytes) {
  if (!storage::LocalFiles().Stat(path)) return "";
  const auto file = storage::LocalFiles().Open(path);
  std::string raw(std::min<std::uint64_t>(bytes, file->size()), '\0');
  raw.resize(file->ReadAt(file->size() - raw.size(), raw));

  std::string text;
  for (std::size_t i = 0; i < raw.size(); ++i) {
    if (raw.compare(i, 2, "\x1b[") == 0) {
      i = std::min(raw.find_first_not_of("0123456789;?", i + 2), raw.size());
    } else if (raw[i] == '\r') {
      // A progress bar draws over its line.
      if (i + 1 < raw.size() && raw[i + 1] != '\n') text.erase(text.rfind('\n') + 1);
    } else if (raw[i] == '\n' || raw[i] == '\t' || !absl::ascii_iscntrl(raw[i])) {
      text += raw[i];
    }
  }
  absl::StripTrailingAsciiWhitespace(&text);
  for (std::size_t i = text.size(); i-- > 0;) {
    if (text[i] == '\n' && --lines == 0) return text.substr(i + 1);
  }
  return text;
}

}  // namespace joist::workflow
