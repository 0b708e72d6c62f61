#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "joist/expr/syntax.h"

namespace joist::expr {

// Gives meaning to the names and calls of a template, whose expressions are not checked.
class Environment {
 public:
  virtual ~Environment() = default;

  // A Datum::kUndefined if there is no such name.
  virtual Datum Find(std::string_view name) = 0;
  virtual Datum Call(const Node& call, Arguments arguments) = 0;
};

struct Frame {
  Arena& arena;
  std::span<const Datum* const> columns;  // By field, with no Datum::kHeld.
  std::size_t row = 0;
  std::span<Datum> locals;
  Environment* environment = nullptr;
};

// The value for one row. Raises Fault.
Datum Evaluate(const Node& node, Frame& frame);

// The items of a value, for a loop with `count` names. One name takes the value itself.
Arguments Unpack(const Datum& value, std::size_t count, Arena& arena);

}  // namespace joist::expr
