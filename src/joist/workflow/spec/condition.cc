#include "joist/workflow/spec/condition.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <cmath>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/workflow/spec/port.h"

namespace joist::workflow {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Condition Whole() {
    Condition whole = Joined("||");
    if (!Rest().empty()) Fail("an operator");
    return whole;
  }

 private:
  static constexpr int kDeepest = 100;

  [[noreturn]] void Fail(std::string_view wanted) {
    const std::string place = Rest().empty() ? "the end" : Formatted("\"{:.20}\"", rest_);
    throw UsageError(
        Formatted("cannot read \"{:.200}\": {} is needed at {}", text_, wanted, place));
  }

  std::string_view Rest() { return rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  bool Take(std::string_view token) {
    if (!Rest().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Fail(token);
  }

  // There is no arithmetic, so a hyphen can be part of a task's name.
  std::string Word(std::string_view also = "_-") {
    std::size_t size = 0;
    Rest();
    while (size < rest_.size() &&
           (absl::ascii_isalnum(rest_[size]) || also.contains(rest_[size]))) {
      ++size;
    }
    if (size == 0) Fail("a name or a value");
    std::string word(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return word;
  }

  std::string Quoted() {
    if (!Rest().starts_with('\'') && !rest_.starts_with('"')) Fail("text in quotes");
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2 : 1;
    std::string text;
    if (end >= rest_.size() || !absl::CUnescape(rest_.substr(1, end - 1), &text)) {
      Fail("a closing quote, and a known escape after each \\,");
    }
    rest_.remove_prefix(end + 1);
    return text;
  }

  Condition Joined(const std::string& joiner) {
    Condition all = {.operation = joiner};
    do {
      all.operands.push_back(joiner == "||" ? Joined("&&") : Comparison());
    } while (Take(joiner));
    return all.operands.size() == 1 ? std::move(all.operands[0]) : std::move(all);
  }

  Condition Comparison() {
    Condition left = Operand();
    for (const char* comparison : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (Take(comparison)) return {.operation = comparison, .operands = {left, Operand()}};
    }
    return left;
  }

  Condition Operand() {
    if (++depth_ > kDeepest) Fail("less nesting");
    Condition operand =
        Take("!") ? Condition{.operation = "!", .operands = {Operand()}} : Primary();
    --depth_;
    return operand;
  }

  Condition Bracketed() {
    Condition inner = Joined("||");
    Expect(")");
    return inner;
  }

  Condition Primary() {
    if (Take("(")) return Bracketed();
    if (rest_.find_first_of("'\"") == 0) return {.literal = Quoted()};
    if (rest_.find_first_of("-0123456789") == 0) {
      const std::optional<Json> number = ParseJson(Word(".+-"));
      if (!number || !number->is_number()) Fail("a number before what is");
      return {.literal = *number};
    }
    const std::string word = Word();
    if (word == "true" || word == "false") return {.literal = word == "true"};
    if ((word == "int" || word == "double" || word == "string") && Take("(")) {
      return {.operation = word, .operands = {Bracketed()}};
    }
    Condition named = {.name = {word}};
    while (true) {
      if (Take(".")) {
        named.name.push_back(Word());
      } else if (Take("[")) {
        named.name.push_back(Quoted());
        Expect("]");
      } else {
        return named;
      }
    }
  }

  std::string_view text_;
  std::string_view rest_;
  int depth_ = 0;
};

Json As(const Json& value, Type type) {
  if (std::optional<Json> converted = Convert(value, type)) return *converted;
  throw Error(Formatted("{:.200} is not {}", JsonText(value), Port{.type = type}.Describe()));
}

bool Compare(const std::string& comparison, Json left, Json right) {
  // The SDK takes every field of a loop's item for text, and quotes what it is compared with.
  if (left.is_string() != right.is_string()) {
    Json& text = left.is_string() ? left : right;
    const Json& other = left.is_string() ? right : left;
    if (!other.is_null()) {
      text = Convert(text, other.is_boolean() ? Type::kBoolean : Type::kFloat).value_or(text);
    }
  }
  if (comparison == "==") return left == right;
  if (comparison == "!=") return left != right;
  if (!(left.is_number() && right.is_number()) && !(left.is_string() && right.is_string())) {
    throw Error(Formatted("cannot tell whether {:.200} {} {:.200}", JsonText(left), comparison,
                          JsonText(right)));
  }
  if (left == right) return comparison.ends_with('=');
  return (left < right) == comparison.starts_with('<');
}

}  // namespace

Condition Condition::Parse(std::string_view text) { return Parser(text).Whole(); }

Json Condition::Evaluate(const std::function<Json(const Name&)>& look_up) const {
  if (operation.empty()) return name.empty() ? literal : look_up(name);
  if (operation == "&&" || operation == "||") {
    const bool decisive = operation == "||";
    for (const Condition& operand : operands) {
      if (As(operand.Evaluate(look_up), Type::kBoolean) == decisive) return decisive;
    }
    return !decisive;
  }
  const Json first = operands[0].Evaluate(look_up);
  if (operation == "!") return As(first, Type::kBoolean) == false;
  if (operation == "string") return As(first, Type::kString);
  if (operation == "double") return As(first, Type::kFloat);
  if (operation == "int") {
    return As(first.is_number_float() ? Json(std::trunc(first.get<double>())) : first,
              Type::kInteger);
  }
  return Compare(operation, first, operands[1].Evaluate(look_up));
}

std::vector<Condition::Name> Condition::Names() const {
  std::vector<Name> names;
  if (!name.empty()) names.push_back(name);
  for (const Condition& operand : operands) names.append_range(operand.Names());
  return names;
}

}  // namespace joist::workflow
