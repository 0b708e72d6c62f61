#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "joist/model/row.h"

namespace joist::ml {

// Turns a value into the tokens of a vocabulary, in the same way for analysing and for applying.
class Tokenizer {
 public:
  // Each character is a delimiter.
  explicit Tokenizer(const std::optional<std::string>& delimiters) : splits_(delimiters) {
    for (const unsigned char c : delimiters.value_or("")) is_delimiter_[c] = true;
  }

  bool splits() const { return splits_; }

  // Calls `visit(token)`: once for a text or an integer, or if it splits, for each piece that is
  // not empty.
  template <typename Visit>
  void operator()(const Value& value, const Visit& visit) const {
    if (const auto* whole = std::get_if<std::int64_t>(&value.variant())) {
      std::array<char, 20> digits;
      return visit({digits.data(), std::to_chars(digits.begin(), digits.end(), *whole).ptr});
    }
    const std::string_view text = value.AsString();
    if (!splits_) return visit(text);
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = ++end) {
      while (end < text.size() && !is_delimiter_[static_cast<unsigned char>(text[end])]) ++end;
      if (end > begin) visit(text.substr(begin, end - begin));
    }
  }

 private:
  bool splits_;
  std::array<bool, 256> is_delimiter_{};
};

}  // namespace joist::ml
