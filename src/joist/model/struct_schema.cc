#include "joist/model/struct_schema.h"

#include "joist/base/error.h"

namespace joist::internal {

void ThrowOutOfRange(std::int64_t value) {
  throw Error(std::to_string(value) + " does not fit its type");
}

void RethrowForField(std::string_view name) {
  try {
    throw;
  } catch (const Error& error) {
    throw Error("field \"" + std::string(name) + "\": " + error.message(), error.details());
  }
}

}  // namespace joist::internal
