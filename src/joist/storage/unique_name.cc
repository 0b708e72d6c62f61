#include "joist/storage/unique_name.h"

#include <random>

#include "joist/base/format.h"

namespace joist::storage {

std::string UniqueName() {
  std::random_device random;
  return Formatted("{:08x}{:08x}", random(), random());
}

}  // namespace joist::storage
