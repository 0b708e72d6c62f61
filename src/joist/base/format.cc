#include "joist/base/format.h"

namespace joist {

std::string FormattedFrom(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace joist
