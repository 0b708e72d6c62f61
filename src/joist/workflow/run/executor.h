#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "joist/base/child_process.h"
#include "joist/workflow/spec/spec.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {

// One attempt at a task.
struct Launch {
  Container container;  // With no placeholder left, and the image's id for its name.
  std::string name;     // For the container.
  std::string log;
  std::vector<std::string> readable;  // What a container must see, at the same paths.
  std::vector<std::string> writable;
};

// Runs commands on the host, or through the docker or podman program. Thread-safe.
class Executor {
 public:
  // `choice` is auto, docker, podman or process. Throws UsageError if that does not work here.
  Executor(const std::string& choice, const StopRequested& stop);

  const std::string& name() const { return name_; }
  bool uses_containers() const { return name_ != "process"; }

  // The id of an image's content. Without `pull`, nullopt for an image that is not here yet.
  std::optional<std::string> ImageId(const std::string& image, bool pull);
  // Throws Cancelled, once the command is gone, if a stop is requested.
  ExitStatus Run(const Launch& launch);
  void RemoveContainer(const std::string& name);

 private:
  ExitStatus Await(const Invocation& invocation);
  std::vector<std::string> EngineCommand(const Launch& launch) const;

  std::string name_;
  const StopRequested& stop_;
  std::mutex mutex_;
  std::map<std::string, std::string> image_ids_;
};

}  // namespace joist::workflow
