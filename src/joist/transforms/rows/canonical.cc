#include "joist/transforms/rows/canonical.h"

#include <algorithm>
#include <vector>

#include "joist/expr/text.h"
#include "joist/formats/convert.h"

namespace joist::rows {

std::string Canonical(Datum value) {
  if (value.kind == Datum::kFloat) {
    if (const auto whole = formats::ExactInteger(value.number())) value = Datum::Int(*whole);
  }
  if (value.kind == Datum::kBytes) value.kind = Datum::kStr;
  if (value.kind <= Datum::kStr) return expr::Repr(value);

  std::vector<std::string> parts;
  for (std::size_t i = 0; i < value.size; ++i) {
    if (value.is_sequence()) {
      parts.push_back(Canonical(value.items()[i]));
    } else if (i % 2 == 1 && !value.items()[i].is_none()) {
      parts.push_back(expr::Repr(Datum::Text(expr::Str(value.items()[i - 1]))) + ": " +
                      Canonical(value.items()[i]));
    }
  }
  if (!value.is_sequence()) std::ranges::sort(parts);
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return value.is_sequence() ? '[' + text + ']' : '{' + text + '}';
}

}  // namespace joist::rows
