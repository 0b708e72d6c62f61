#pragma once

#include <cstddef>
#include <string>

#include "joist/expr/syntax.h"

namespace joist::expr {

// What the names of an expression stand for.
struct Scope {
  Schema schema;
  // A lambda's parameter. Without one, each field is a name.
  std::string row;
};

// Resolves the names of a parsed expression and types each node. Refuses what is outside the
// subset, and an operation that would fail for any values of its types. Returns the number of
// locals.
std::size_t Check(Node& root, const Scope& scope, Arena& constants);

}  // namespace joist::expr
