#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "joist/expr/expression.h"
#include "joist/expr/syntax.h"

namespace joist::expr {

struct Expression::Program {
  std::string text;
  Schema schema;
  Arena constants;
  Node root;
  std::size_t locals = 0;
  std::vector<std::size_t> fields;  // Those that it reads.
};

}  // namespace joist::expr
