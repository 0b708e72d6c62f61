#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "joist/model/column_batch.h"

namespace joist::expr {

// Reads the words, signs and literals of Python. The functions that take or look for something
// first pass over blanks and comments. Faults go to Refuse().
class Scanner {
 public:
  // How a string literal began.
  struct Quote {
    std::string_view mark;
    bool raw = false;
    bool bytes = false;
    bool formatted = false;
  };

  Scanner(std::string_view text, std::size_t at) : text_(text), at_(at) {}

  // Where the next thing starts, and all from there on.
  std::size_t Here();
  std::string_view Rest() { return text_.substr(Here()); }
  std::size_t position() const { return at_; }
  void MoveTo(std::size_t position) { at_ = position; }
  // Without passing over anything.
  std::string_view raw_rest() const { return text_.substr(at_); }

  // A word must end there.
  bool Sees(std::string_view token);
  bool Take(std::string_view token);
  void Expect(std::string_view token);
  // Empty if no word is next.
  std::string_view PeekWord();
  // A word that is no keyword of Python.
  std::string TakeName();
  std::optional<Datum> TakeNumber();
  std::optional<Quote> TakeOpeningQuote();
  // Appends a string's text up to its end, and then returns true; or up to a field of an f-string.
  bool TakeText(const Quote& quote, std::string& out);

  [[noreturn]] void RefuseNext(std::string_view wanted);

 private:
  void TakeEscape(const Quote& quote, std::string& out);

  std::string_view text_;
  std::size_t at_;
};

}  // namespace joist::expr
