#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "joist/formats/text.h"

namespace joist::formats {

// The text around the values of one line that simdjson has accepted.
//
// A program writes the same keys, spaces and commas on every line, so comparing them finds the
// values several times faster than parsing does. This is no parser: a line that differs at all, or
// has an escape or a nested value, does not match and goes to simdjson.
//
// A line must be followed by a control character and Input::kPadding readable bytes.
class JsonTemplate {
 public:
  // `tokens` are the line's values, as views into it, in order.
  void Learn(std::string_view line, const std::vector<std::string_view>& tokens) {
    usable_ = std::ranges::none_of(tokens, [](auto token) { return token == "{" || token == "["; });
    if (!usable_) return;
    pieces_.resize(tokens.size() + 1);
    const char* from = line.data();
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      pieces_[i].Assign({from, tokens[i].data()});
      from = tokens[i].data() + tokens[i].size();
    }
    pieces_.back().Assign({from, line.data() + line.size()});
  }

  void Forget() { usable_ = false; }

  // Calls `take(index, token)` for each value, a string with its quotes, until that gives false.
  // Whether the line matches is known only at the end.
  bool Match(std::string_view line, auto take) const {
    if (!usable_) return false;
    const char* at = line.data();
    const char* const end = at + line.size();
    std::uint64_t string_bits = 0;
    for (std::size_t i = 0; i + 1 < pieces_.size(); ++i) {
      if (!pieces_[i].Skip(at, end)) return false;
      const char* const start = at;
      at = *at == '"' ? PastString(at + 1, string_bits) : PastLiteral(at);
      if (at == nullptr || !take(i, std::string_view(start, at))) return false;
    }
    return pieces_.back().Skip(at, end) && at == end &&
           ((string_bits & kTopBits) == 0 || IsUtf8(line));
  }

 private:
  static constexpr std::uint64_t kOnes = 0x0101010101010101;
  static constexpr std::uint64_t kTopBits = 0x80 * kOnes;
  static constexpr std::size_t kWord = sizeof(std::uint64_t);

  static std::uint64_t Load(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, kWord);
    return word;
  }

  class Piece {
   public:
    void Assign(std::string_view text) {
      size_ = text.size();
      padded_.assign(text).append(kWord, '\0');
    }

    bool Skip(const char*& at, const char* end) const {
      if (size_ > static_cast<std::size_t>(end - at)) return false;
      std::size_t i = 0;
      for (; i + kWord <= size_; i += kWord) {
        if (Load(at + i) != Load(&padded_[i])) return false;
      }
      const std::uint64_t rest = (std::uint64_t{1} << (8 * (size_ - i))) - 1;
      if ((Load(at + i) & rest) != Load(&padded_[i])) return false;
      at += size_;
      return true;
    }

   private:
    std::string padded_;
    std::size_t size_ = 0;
  };

  // Null where an escape or a control character comes before the closing quote.
  static const char* PastString(const char* at, std::uint64_t& bits) {
    for (;; at += kWord) {
      const std::uint64_t word = Load(at);
      bits |= word;
      const std::uint64_t stops = ((word - 0x20 * kOnes) | ((word ^ '"' * kOnes) - kOnes) |
                                   ((word ^ '\\' * kOnes) - kOnes)) &
                                  ~word & kTopBits;
      if (stops == 0) continue;
      at += std::countr_zero(stops) / 8;
      return *at == '"' ? at + 1 : nullptr;
    }
  }

  // Passes over the letters, digits, points and signs of a number or a word. Null for none.
  static const char* PastLiteral(const char* start) {
    const char* at = start;
    while ((*at >= '-' && *at <= '9') || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') ||
           *at == '+') {
      ++at;
    }
    return at == start ? nullptr : at;
  }

  std::vector<Piece> pieces_;  // Before each value, and after the last.
  bool usable_ = false;
};

}  // namespace joist::formats
