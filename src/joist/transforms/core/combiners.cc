#include "joist/transforms/core/combiners.h"

#include <random>

namespace joist::internal {

void ThrowSumOverflow() {
  throw Error("the sum does not fit in 64 bits", {.help = "sum the values as doubles"});
}

std::uint64_t RandomPriority() {
  thread_local std::mt19937_64 random(std::random_device{}());
  return random();
}

}  // namespace joist::internal
