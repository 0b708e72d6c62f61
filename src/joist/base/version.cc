#include "joist/base/version.h"

namespace joist {

std::string_view Version() { return JOIST_VERSION; }

}  // namespace joist
