#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "joist/base/rejection.h"
#include "joist/image/causes.h"

namespace joist::image {

// Carries a Rejection from deep in a decoder to the public function, which returns it as a value.
// It is also thrown from the error callbacks of libjpeg and libpng, which must not return: the
// unwind tables that the x86-64 and Arm64 ABIs give C code let it pass, and unlike longjmp it
// runs our destructors.
struct Rejected {
  Rejection rejection;
};

[[noreturn]] inline void Refuse(std::string_view cause, std::string detail) {
  throw Rejected{Reject(cause, std::move(detail)).error()};
}

// Refuses a file that a decoder gave up on.
[[noreturn]] inline void RefuseBroken(std::string_view format, bool ends_early,
                                      std::string_view reason) {
  const std::string name(format);
  if (ends_early) Refuse(kTruncated, "the " + name + " data ends before the last pixel");
  Refuse(kCorruptImage, "cannot decode the " + name + " data: " + std::string(reason));
}

}  // namespace joist::image
