#pragma once

// Python's ways to turn values into text, and text into numbers.

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/expr/arena.h"

namespace joist::expr {

std::string Repr(Datum value);
std::string Str(Datum value);
// The built-in format(), which is also what an f-string does with "{value:spec}".
std::string Format(Datum value, std::string_view spec);
// Whether Format knows the spec for some type.
bool IsFormatSpec(std::string_view spec);

std::int64_t ParseInt(std::string_view text);
double ParseFloat(std::string_view text);

// The shortest digits that read back as the value, or as many as `precision`, in the fixed
// notation while the exponent is from -4 to below `fixed_below`. Ends a whole number in ".0".
std::string FloatText(double value, int precision = 0, int fixed_below = 16);
// printf's %f, %e or %g.
std::string FloatText(double value, char style, int precision);

}  // namespace joist::expr
