#pragma once

// The built-in functions and the methods that expressions may call.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/expr/arena.h"
#include "joist/expr/types.h"

namespace joist::expr {

using Arguments = std::span<const Datum>;
using ArgumentTypes = std::span<const FieldType>;

struct Function {
  // The letter for an argument, or zero if it is one too many.
  char Parameter(std::size_t index) const;
  // Raises TypeError unless it can be called with so many arguments, the last of them by these
  // keywords. A keyword must stand where its parameter does.
  void CheckCount(std::size_t count, std::span<const std::string> named) const;
  void CheckKind(std::size_t index, Datum argument) const;
  Datum Call(Arguments arguments, Arena& arena) const;

  // Such as "len" or "math.sqrt". A method's starts with a dot, and its first argument is its
  // object.
  std::string_view name;
  // A letter for each: any, number, integer, I (or None), str, S (or None), bytes, text (either),
  // prefix (text or a tuple), dict, each (iterable), q (str, list or tuple). Those after "|" are
  // optional, and "*" repeats the last.
  std::string_view parameters;
  FieldType (*result)(ArgumentTypes);
  Datum (*call)(Arguments, Arena&);
  // The names of the optional parameters, where Python has any.
  std::string_view keywords;
  // In Python it gives an iterator or a set, and here a list. So it may only be looped over.
  bool lazy = false;
};

// Null if there is none of that name.
const Function* FindFunction(std::string_view name);
// The names that start with `prefix` and have no further dot, without it.
std::vector<std::string> FunctionNames(std::string_view prefix);

// The parts of the table.
std::span<const Function> NumberFunctions();
std::span<const Function> ContainerFunctions();
std::span<const Function> TextFunctions();

template <Datum::Kind kKind>
FieldType Gives(ArgumentTypes /*types*/) {
  return ScalarType(kKind);
}

}  // namespace joist::expr
