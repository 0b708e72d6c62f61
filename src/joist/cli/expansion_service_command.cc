#include <chrono>
#include <optional>
#include <thread>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/cli/builtins.h"
#include "joist/cli/commands.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/launch/interrupts.h"
#include "joist/portable/expansion_service.h"
#include "joist/portable/worker_pool.h"

namespace joist::cli {

int ExpansionServiceCommand(Arguments arguments) {
  std::string host = "localhost";
  int port = 8097;
  Flags flags("joist expansion-service", "Offer Joist's transforms to Beam's other SDKs",
              "beam-python");
  flags.Add("--port", &port, "0 picks a free one");
  flags.Add("--host", &host, "The address to listen on");
  flags.SetFooter(R"(Where the transforms run:
  --environment_type TYPE    LOOPBACK, in this process (the default); PROCESS, EXTERNAL or DOCKER
  --environment_config TEXT  The command, the worker pool's address or the image)");
  PipelineOptions options;
  if (!flags.Parse(std::move(arguments), options)) return 0;
  if (port < 0 || port > 65535)
    throw UsageError(Formatted("--port takes 0 to 65535, not {}", port));

  using portable::WorkerEnvironment;
  auto workers = WorkerEnvironment::From(options);
  std::optional<portable::WorkerPool> pool;
  if (workers.kind == WorkerEnvironment::kLoopback) {
    pool.emplace(portable::StepSource{.registry = &AllBuiltIns()}, "localhost", 0);
    workers = {WorkerEnvironment::kExternal, Formatted("localhost:{}", pool->port())};
  }
  const InterruptWatch interrupts;
  const portable::ExpansionService service(AllBuiltIns(), workers, host, port);
  PrintLine("{}:{}", host, service.port());
  while (interrupts.count() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return 0;
}

}  // namespace joist::cli
