#include "joist/workflow/run/executor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>
#include <thread>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/suggest.h"

namespace joist::workflow {
namespace {

using namespace std::chrono_literals;

constexpr auto kEnginePatience = 60s;
constexpr auto kGrace = 5s;

// Why an engine cannot be used. Empty if it can.
std::string EngineFault(const std::string& engine) {
  if (!FindProgram(engine)) return engine + " is not on the PATH";
  const auto info = ChildProcess::Run({.arguments = {engine, "info"}}, kEnginePatience);
  if (info.status.ok()) return "";
  return Formatted("\"{} info\" gave {}: {:.200}", engine, info.status.ToString(),
                   info.errors.substr(0, info.errors.find('\n')));
}

// The option's value is a line of CSV.
std::string Mount(const std::string& path, bool writable) {
  const auto field = [&](const std::string& key) {
    std::string text = key + "=" + path;
    if (path.find_first_of(",\"\n") == std::string::npos) return text;
    return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
  };
  return Formatted("--mount=type=bind,{},{}{}", field("source"), field("target"),
                   writable ? "" : ",readonly");
}

double Amount(const std::string& text) {
  const std::optional<double> amount = text.empty() ? 0 : ParseQuantity(text);
  if (!amount) throw Error(Formatted("\"{}\" is no amount of a resource", text));
  return *amount;
}

}  // namespace

Executor::Executor(const std::string& choice, const StopRequested& stop)
    : name_(choice), stop_(stop) {
  const std::vector<std::string> choices = {"auto", "docker", "podman", "process"};
  if (!std::ranges::contains(choices, choice)) {
    throw UsageError(Formatted("there is no executor \"{}\"", choice),
                     {.help = Suggest(choice, choices)});
  }
  if (!uses_containers()) return;
  std::string faults;
  for (const char* engine : {"docker", "podman"}) {
    if (choice != "auto" && choice != engine) continue;
    const std::string fault = EngineFault(name_ = engine);
    if (fault.empty()) return;
    faults += (faults.empty() ? "" : "; ") + fault;
  }
  throw UsageError("no container engine works here",
                   {.cause = faults,
                    .help = "start Docker or Podman, or give --executor process to run the tasks' "
                            "commands on this machine, with your rights"});
}

std::optional<std::string> Executor::ImageId(const std::string& image, bool pull) {
  if (image.empty() || !absl::ascii_isalnum(image[0])) {
    throw Error(Formatted("\"{}\" is no image's name", image));
  }
  const std::scoped_lock lock(mutex_);
  if (image_ids_.contains(image)) return image_ids_[image];
  const Invocation inspect = {.arguments = {name_, "image", "inspect", "--format={{.Id}}", image}};
  ChildProcess::Result found = ChildProcess::Run(inspect, kEnginePatience);
  if (!found.status.ok()) {
    if (!pull) return std::nullopt;
    Log("pulling " + image);
    const ExitStatus pulled = Await({.arguments = {name_, "pull", "--quiet", image}});
    found = ChildProcess::Run(inspect, kEnginePatience);
    if (!found.status.ok()) {
      throw Error("cannot get the image " + image,
                  {.cause = Formatted("\"{} pull\" gave {}", name_, pulled.ToString()),
                   .help = "build the image, or log in to its registry"});
    }
  }
  return image_ids_[image] = absl::StripAsciiWhitespace(found.output);
}

std::vector<std::string> Executor::EngineCommand(const Launch& launch) const {
  const Container& container = launch.container;
  std::vector<std::string> words = {name_, "run", "--rm", "--name=" + launch.name};
  std::set<std::string> mounted;
  for (const bool writable : {true, false}) {
    for (const std::string& path : writable ? launch.writable : launch.readable) {
      if (mounted.insert(path).second) words.push_back(Mount(path, writable));
    }
  }
  for (const auto& [name, value] : container.environment) {
    words.push_back(Formatted("--env={}={}", name, value));
  }
  if (const double cores = Amount(container.cpu_limit); cores > 0) {
    // Docker refuses a limit above the machine's.
    words.push_back(
        Formatted("--cpus={}", std::min<double>(cores, std::thread::hardware_concurrency())));
  }
  if (const double bytes = Amount(container.memory_limit); bytes > 0) {
    words.push_back(Formatted("--memory={:.0f}", bytes));
  }
  if (const double count = Amount(container.accelerators); count > 0) {
    words.push_back(name_ == "docker" ? Formatted("--gpus={:.0f}", count)
                                      : "--device=nvidia.com/gpu=all");
  }
  if (!container.command.empty()) words.push_back("--entrypoint=" + container.command[0]);
  words.push_back(container.image);
  if (!container.command.empty())
    words.insert(words.end(), container.command.begin() + 1, container.command.end());
  words.append_range(container.args);
  return words;
}

ExitStatus Executor::Await(const Invocation& invocation) {
  if (stop_()) throw Cancelled();
  ChildProcess child(invocation);
  while (!stop_()) {
    if (const std::optional<ExitStatus> status = child.Wait(50ms)) return *status;
  }
  child.Stop(kGrace);
  throw Cancelled();
}

ExitStatus Executor::Run(const Launch& launch) {
  if (!uses_containers()) {
    if (launch.container.command.empty()) {
      throw Error("the component has no command, and relies on its image's entry point",
                  {.help = "give it a command, or run it with Docker or Podman"});
    }
    Invocation invocation = {.arguments = launch.container.command,
                             .environment = launch.container.environment,
                             .log = launch.log};
    invocation.arguments.append_range(launch.container.args);
    return Await(invocation);
  }
  // A container is the engine's child, and outlives a client that is killed.
  try {
    const ExitStatus status = Await({.arguments = EngineCommand(launch), .log = launch.log});
    if (status.signal != 0) RemoveContainer(launch.name);
    return status;
  } catch (const Cancelled&) {
    RemoveContainer(launch.name);
    throw;
  }
}

void Executor::RemoveContainer(const std::string& name) {
  ChildProcess::Run({.arguments = {name_, "rm", "--force", name}}, kEnginePatience);
}

}  // namespace joist::workflow
