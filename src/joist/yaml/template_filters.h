#pragma once

#include "joist/expr/syntax.h"

namespace joist::yaml {

// Makes a template's call of a filter, a test, "~", a method or a function. Raises Fault.
Datum CallInTemplate(const expr::Node& call, expr::Arguments arguments, expr::Arena& arena);

// The argument for a call's parameter, by position or by keyword. Null if it has none.
const Datum* ArgumentOf(const expr::Node& call, expr::Arguments arguments, std::size_t position,
                        std::string_view keyword);

}  // namespace joist::yaml
