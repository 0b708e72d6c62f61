#include "joist/base/out_of_space.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace joist {

bool IsOutOfSpace(const Error& error) {
  return std::ranges::any_of(std::array{ENOSPC, EDQUOT, EFBIG}, [&](int code) {
    return error.details().cause.contains(std::generic_category().message(code));
  });
}

}  // namespace joist
