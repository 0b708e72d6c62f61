#pragma once

#include <memory>
#include <string>

#include "joist/model/registry.h"
#include "joist/portable/rpc.h"
#include "joist/portable/translate.h"

namespace joist::portable {

// Offers a registry to Beam's other SDKs as schema transforms. PrepareImages is known to them as
// "beam:schematransform:joist:prepare_images:v1".
class ExpansionService {
 public:
  // The transforms' steps are to run in `workers`, which may not be kLoopback. Port 0 picks a free
  // one. The registry must outlive this. Throws UsageError.
  ExpansionService(const Registry& registry, const WorkerEnvironment& workers,
                   const std::string& host, int port);

  int port() const { return port_; }

 private:
  Server server_;
  int port_ = 0;
};

}  // namespace joist::portable
