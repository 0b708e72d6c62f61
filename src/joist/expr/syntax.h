#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "joist/expr/functions.h"
#include "joist/expr/operators.h"

namespace joist::expr {

inline constexpr std::size_t kLongestExpression = 100'000;
inline constexpr std::size_t kDeepestExpression = 100;

// A part of an expression. The parser makes it, and the checker resolves its names and types.
struct Node {
  enum Kind {
    kConstant,
    kName,   // Becomes a field or a local, except in a template.
    kField,  // In `slot`.
    kLocal,
    kAttribute,
    kIndex,
    kSlice,  // The value, then three bounds.
    kUnary,
    kBinary,
    kCompare,  // A chain, with one operator fewer than children.
    kNot,
    kAnd,
    kOr,
    kIf,  // The condition, then the two results.
    kList,
    kTuple,
    kSet,
    kDict,  // Keys and values in turn.
    kRow,   // Names and values in turn.
    kCall,  // Of the function `name`. `names` are the keywords of the last children.
    kJoin,  // The parts of an f-string.
    // The item, then a kFor and any more of those or kWhen.
    kListComprehension,
    kGenerator,
    kFor,  // Over its child, into the locals `names`, from `slot` on.
    kWhen,
  };
  // For a generator: the truth of an item after which any() or all() looks no further.
  enum class Stop { kNever, kAtTrue, kAtFalse };

  Kind kind = kConstant;
  std::size_t offset = 0;  // In the text.
  std::vector<Node> children;
  std::string name;
  std::vector<std::string> names;
  std::vector<Op> ops;
  Datum constant;
  std::size_t depth = 1;

  FieldType type;
  std::size_t slot = 0;
  const Function* function = nullptr;
  Stop stop = Stop::kNever;
};

// Throws SettingError, with no path, for a byte of an expression.
[[noreturn]] void Refuse(std::size_t offset, std::string message, std::string help = {});

}  // namespace joist::expr
