#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/workflow/spec/json.h"

namespace joist::workflow {

// The part of CEL that Kubeflow's compilers write: names, literals, int(), double(), string(),
// comparisons, !, && and ||. A flow's `when` is the same language with other names.
struct Condition {
  using Name = std::vector<std::string>;  // a.b['c'] is {"a", "b", "c"}.

  std::string operation;  // An operator or a function. Empty for a name or a literal.
  std::vector<Condition> operands;
  Name name;
  Json literal;

  // Throws UsageError.
  static Condition Parse(std::string_view text);

  // Throws Error for values that cannot be compared.
  Json Evaluate(const std::function<Json(const Name&)>& look_up) const;
  // All names, from left to right.
  std::vector<Name> Names() const;
};

}  // namespace joist::workflow
