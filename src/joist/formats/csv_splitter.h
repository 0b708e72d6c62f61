#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "joist/formats/line_reader.h"

namespace joist::formats {

struct CsvDialect {
  char delimiter = ',';
  bool quoting = true;
  bool spaced = false;  // Whether spaces after a separator belong to it.
  char comment = 0;
};

inline bool IsComment(std::string_view line, char comment) {
  return comment != 0 && line.starts_with(comment);
}

// Cuts one record into fields. A quote is special only at the start of a field.
class CsvSplitter {
 public:
  enum class Result { kOk, kUnclosedQuote, kTextAfterQuote };

  explicit CsvSplitter(CsvDialect dialect) : dialect_(dialect) {}

  // Splits `line`, the current one of `more`. Within the first `max_fields` fields, an open quote
  // takes in the lines that follow, unless `more` is null. That limit keeps the search for the
  // end of a stray quote short.
  Result Split(std::string_view line, LineReader* more, std::size_t max_fields);

  // The rest is valid after kOk, until `more` is used again.
  std::string_view record() const { return record_; }
  std::size_t size() const { return fields_.size(); }
  bool quoted(std::size_t index) const { return fields_[index].quoted; }
  // A field without its quotes, but with those inside still doubled.
  std::string_view raw(std::size_t index) const {
    return {record_.data() + fields_[index].begin, fields_[index].size};
  }
  void CopyTo(std::size_t index, std::string& out) const;
  // The field's text, which is put in `scratch` only if it has doubled quotes.
  std::string_view View(std::size_t index, std::string& scratch) const {
    if (!fields_[index].doubled_quotes) return raw(index);
    CopyTo(index, scratch);
    return scratch;
  }
  std::string text(std::size_t index) const;

 private:
  struct Span {
    std::size_t begin;
    std::size_t size;
    bool quoted;
    bool doubled_quotes;
  };

  Result TakeQuoted(std::size_t& at, LineReader* more);

  CsvDialect dialect_;
  std::string_view record_;
  std::vector<Span> fields_;
};

}  // namespace joist::formats
