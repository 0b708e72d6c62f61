#include "joist/launch/worker_main.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <thread>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/launch/interrupts.h"
#include "joist/launch/runners.h"
#include "joist/portable/worker/boot.h"

namespace joist {
namespace {

constexpr char kHelp[] =
    R"(Runs the bundles of a job on Flink, Spark, Dataflow or another Beam runner.

usage: worker --service_port PORT [--host ADDRESS]
         Serve as the pool of --environment_type EXTERNAL, until interrupted. Port 0 picks a
         free one. The address is 127.0.0.1 unless given: whoever can connect can run programs.
       worker --id ID --provision_endpoint HOST:PORT
         Be one worker. Runners start this themselves, as Beam's boot contract says.
)";

std::string Take(std::vector<std::string>& arguments, std::string_view name,
                 std::string_view fallback = {}) {
  const std::vector<std::string> values = TakeFlag(arguments, name);
  if (values.empty()) return std::string(fallback);
  // Prism quotes the values as if for a shell, and then uses none.
  const std::string& value = values.back();
  const bool quoted = value.size() > 1 && value.front() == '\'' && value.back() == '\'';
  return quoted ? value.substr(1, value.size() - 2) : value;
}

int ServePool(std::vector<std::string> arguments, const std::string& port_text) {
  std::uint16_t port = 0;
  const char* const end = port_text.data() + port_text.size();
  if (std::from_chars(port_text.data(), end, port) != std::from_chars_result{end}) {
    throw UsageError(Formatted("--service_port takes 0 to 65535, not \"{}\"", port_text));
  }
  const std::string host = Take(arguments, "host", "127.0.0.1");
  if (!arguments.empty()) throw UsageError(Formatted("unknown argument \"{}\"", arguments.front()));
  const InterruptWatch interrupts;
  const portable::WorkerPool pool(host, port);
  Log(Formatted("worker pool listening on {}:{}", host, pool.port()));
  while (interrupts.count() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return 0;
}

}  // namespace

int WorkerMain(std::vector<std::string> arguments, portable::StepSource steps) {
  if (!arguments.empty() && arguments.front() == "worker") arguments.erase(arguments.begin());
  if (std::ranges::contains(arguments, "--help") || std::ranges::contains(arguments, "-h")) {
    std::fputs(kHelp, stdout);
    return 0;
  }
  if (const std::string port = Take(arguments, "service_port"); !port.empty()) {
    return ServePool(std::move(arguments), port);
  }
  // Runners add flags of their own, so others are passed over.
  const portable::WorkerAddresses addresses{.id = Take(arguments, "id"),
                                            .provision = Take(arguments, "provision_endpoint"),
                                            .control = Take(arguments, "control_endpoint"),
                                            .logging = Take(arguments, "logging_endpoint"),
                                            .artifact = Take(arguments, "artifact_endpoint")};
  if (addresses.id.empty() || (addresses.provision.empty() && addresses.control.empty())) {
    throw UsageError("a worker needs --service_port, or --id and --provision_endpoint",
                     {.help = "see worker --help"});
  }
  steps.prepare = [](PipelineOptions& options) { PrepareMachine(options, Role::kWorker); };
  portable::Boot(addresses, steps, /*is_staged=*/std::ranges::contains(arguments, "--staged"));
  return 0;
}

}  // namespace joist
