#include "joist/model/row.h"

#include <array>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist {

Row::Row(Schema schema) : schema_(schema), values_(schema.size()) {}

Row::Row(Schema schema, std::vector<Value> values) : schema_(schema), values_(std::move(values)) {
  if (values_.size() != schema.size()) {
    throw Error(Formatted("{} values do not fit the schema {}", values_.size(), schema.ToString()));
  }
}

bool Row::operator==(const Row& other) const = default;

bool Value::operator==(const Value& other) const = default;

void Value::ThrowWrongKind(const char* wanted) const {
  constexpr std::array kKinds = {"null",   "bool",  "integer", "float",
                                 "string", "array", "map",     "row"};
  throw Error(Formatted("a field holds {} where {} was expected", kKinds[held_.index()], wanted));
}

}  // namespace joist
