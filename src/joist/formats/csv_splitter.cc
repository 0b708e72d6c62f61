#include "joist/formats/csv_splitter.h"

#include <algorithm>

#include "joist/formats/text.h"

namespace joist::formats {

CsvSplitter::Result CsvSplitter::Split(std::string_view line, LineReader* more,
                                       std::size_t max_fields) {
  record_ = line;
  fields_.clear();
  for (std::size_t at = 0;; ++at) {
    if (dialect_.spaced && !fields_.empty()) {
      while (at < record_.size() && record_[at] == ' ') ++at;
    }
    if (dialect_.quoting && at < record_.size() && record_[at] == '"') {
      const Result result = TakeQuoted(at, fields_.size() < max_fields ? more : nullptr);
      if (result != Result::kOk) return result;
    } else {
      std::size_t end = std::min(record_.find(dialect_.delimiter, at), record_.size());
      if (dialect_.comment != 0) [[unlikely]] {
        const std::size_t mark = record_.substr(0, end).find(dialect_.comment, at);
        if (mark < end) record_ = record_.substr(0, end = mark);
      }
      fields_.push_back({at, end - at, false, false});
      at = end;
    }
    if (at == record_.size()) break;
  }
  // Python on Windows ends lines with CR CR LF when a file is not opened with newline="".
  Span& last = fields_.back();
  if (!last.quoted && raw(size() - 1).ends_with('\r')) --last.size;
  return Result::kOk;
}

// Moves `at` from an opening quote to the separator or the end that follows the field.
CsvSplitter::Result CsvSplitter::TakeQuoted(std::size_t& at, LineReader* more) {
  const std::size_t begin = ++at;
  bool doubled = false;
  for (;;) {
    const std::size_t quote = record_.find('"', at);
    if (quote == std::string_view::npos) {
      at = record_.size();
      if (more == nullptr || !more->Extend(record_)) return Result::kUnclosedQuote;
      continue;
    }
    at = quote + 1;
    if (at == record_.size() || record_[at] != '"') break;
    doubled = true;
    ++at;
  }
  fields_.push_back({begin, at - 1 - begin, true, doubled});
  for (; at < record_.size() && record_[at] != dialect_.delimiter; ++at) {
    if (IsComment(record_.substr(at), dialect_.comment)) {
      record_ = record_.substr(0, at);
      break;
    }
    if (!IsSpace(record_[at])) return Result::kTextAfterQuote;
  }
  return Result::kOk;
}

void CsvSplitter::CopyTo(std::size_t index, std::string& out) const {
  std::string_view rest = raw(index);
  if (!fields_[index].doubled_quotes) {
    Overwrite(out, rest);
    return;
  }
  out.clear();
  for (std::size_t quote = 0; (quote = rest.find('"')) != std::string_view::npos;) {
    out += rest.substr(0, quote + 1);
    rest.remove_prefix(quote + 2);
  }
  out += rest;
}

std::string CsvSplitter::text(std::size_t index) const {
  std::string text;
  CopyTo(index, text);
  return text;
}

}  // namespace joist::formats
