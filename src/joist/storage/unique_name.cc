#include "joist/storage/unique_name.h"

#include <sys/random.h>

#include <cerrno>
#include <cstdint>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist::storage {

// Making a std::random_device takes a virtual machine longer than an upload does.
std::string UniqueName() {
  std::uint64_t random = 0;
  if (getentropy(&random, sizeof random) != 0) throw SystemError("get", "random bytes", errno);
  return Formatted("{:016x}", random);
}

}  // namespace joist::storage
