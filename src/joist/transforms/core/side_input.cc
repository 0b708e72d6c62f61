#include "joist/transforms/core/side_input.h"

#include <string>

namespace joist::internal {

void ThrowNotSingleton(std::size_t count) {
  throw Error("a singleton side input has " + std::to_string(count) + " elements in this window",
              {.help = count == 0 ? "give AsSingleton a fallback" : "use AsIterable"});
}

void ThrowRepeatedKey(const std::string& key) {
  throw Error("a map side input has the key " + key + " more than once",
              {.help = "combine or group the values of each key first"});
}

}  // namespace joist::internal
