#pragma once

#include "joist/exec/emitter.h"

namespace joist::exec {

// A Receiver that passes everything on as it is, so that columns may go straight past it.
class Forwarder {
 public:
  virtual ~Forwarder() = default;
  // Null if what comes in may have another schema than the steps after it expect.
  virtual const Emitter* target() = 0;
};

}  // namespace joist::exec
