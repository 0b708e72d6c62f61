#pragma once

#include <optional>

#include "joist/base/yaml.h"
#include "joist/expr/expression.h"

namespace joist::rows {

// A function of a row, as a setting gives it: an expression, or a map with `expression` or
// `callable`, and perhaps `output_type`.
struct Function {
  // Refuses a language that is not Python, and what is outside its subset.
  static Function Parse(const YamlNode& setting, Schema schema, const Row& config);

  // The declared type, or else the expression's own.
  const FieldType& type() const { return declared ? *declared : expression.type(); }
  // That of a field for its values. Refuses a function whose values are of several types.
  FieldType StoredType() const;

  YamlNode setting;
  expr::Expression expression;
  std::optional<FieldType> declared;
};

}  // namespace joist::rows
