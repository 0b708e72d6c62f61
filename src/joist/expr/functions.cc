#include "joist/expr/functions.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "joist/base/format.h"
#include "joist/expr/operators.h"

namespace joist::expr {
namespace {

auto AllFunctions() {
  static const std::array kParts = {NumberFunctions(), ContainerFunctions(), TextFunctions()};
  return std::views::join(kParts);
}

bool Accepts(char parameter, Datum value) {
  switch (parameter) {
    case 'n':
      return value.is_number();
    case 'i':
      return value.is_integer();
    case 'I':
      return value.is_integer() || value.is_none();
    case 's':
      return value.kind == Datum::kStr;
    case 'S':
      return value.kind == Datum::kStr || value.is_none();
    case 'b':
      return value.kind == Datum::kBytes;
    case 't':
      return value.is_text();
    case 'p':
      return value.is_text() || value.kind == Datum::kTuple;
    case 'd':
      return value.kind == Datum::kDict;
    case 'e':
      return value.kind >= Datum::kStr && value.kind <= Datum::kDict;
    case 'q':
      return value.kind == Datum::kStr || value.is_sequence();
    default:
      return value.kind != Datum::kUndefined;
  }
}

std::size_t Required(std::string_view parameters) {
  return std::min(parameters.size(), parameters.find_first_of("|*"));
}

}  // namespace

char Function::Parameter(std::size_t index) const {
  const std::size_t at = index + (index >= parameters.find('|') ? 1 : 0);
  if (parameters.ends_with('*')) return parameters[std::min(at, parameters.size() - 2)];
  return at < parameters.size() ? parameters[at] : '\0';
}

void Function::CheckCount(std::size_t count, std::span<const std::string> named) const {
  const std::string_view shown = name.substr(name.starts_with('.') ? 1 : 0);
  std::size_t index = count - named.size();
  for (const std::string& keyword : named) {
    const bool optional = index >= Required(parameters);
    auto names = std::views::split(keywords, ' ') |
                 std::views::drop(optional ? index++ - Required(parameters) : 0);
    if (!optional || names.empty() || std::string_view(names.front()) != keyword) {
      Raise("TypeError", Formatted("{}() does not take the keyword '{}' here", shown, keyword));
    }
  }
  if (count < Required(parameters) || (count > 0 && Parameter(count - 1) == 0)) {
    const std::size_t given = count - (name.starts_with('.') ? 1 : 0);
    Raise("TypeError", Formatted("{}() does not take {}", shown, CountOf(given, "argument")));
  }
}

void Function::CheckKind(std::size_t index, Datum argument) const {
  if (Accepts(Parameter(index), argument)) return;
  const std::string_view type = TypeName(argument.kind);
  if (index == 0 && name.starts_with('.') && argument.kind != Datum::kUndefined) {
    Raise("AttributeError", Formatted("'{}' object has no attribute '{}'", type, name.substr(1)));
  }
  RaiseType(argument,
            Formatted("{}() cannot take '{}'", name.substr(name.starts_with('.') ? 1 : 0), type));
}

Datum Function::Call(Arguments arguments, Arena& arena) const {
  for (std::size_t i = 0; i < arguments.size(); ++i) CheckKind(i, arguments[i]);
  return call(arguments, arena);
}

const Function* FindFunction(std::string_view name) {
  for (const Function& function : AllFunctions()) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

std::vector<std::string> FunctionNames(std::string_view prefix) {
  std::vector<std::string> names;
  for (const Function& function : AllFunctions()) {
    if (!function.name.starts_with(prefix)) continue;
    const std::string_view rest = function.name.substr(prefix.size());
    if (!rest.contains('.')) names.emplace_back(rest);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace joist::expr
