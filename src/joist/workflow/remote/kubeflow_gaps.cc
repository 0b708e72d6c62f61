#include "joist/workflow/remote/kubeflow_gaps.h"

#include <algorithm>
#include <set>

#include "joist/base/format.h"

namespace joist::workflow {
namespace {

// The server resolves IfPresent only around plain text with no output in it, and has no Concat.
bool StaysUnresolved(const std::string& argument) {
  if (argument.starts_with("{\"Concat\":")) return true;
  return argument.starts_with("{\"IfPresent\":") &&
         (argument.contains("$.outputs") ||
          argument.find("{\"", argument.find("\"InputName\"")) != std::string::npos);
}

std::string GapOf(const Task& task, const Component& dag) {
  if (const auto& container = task.component->container) {
    if (container->command.empty()) return "needs a command: the image's entry point is not used";
    if (std::ranges::any_of(container->command, StaysUnresolved) ||
        std::ranges::any_of(container->args, StaysUnresolved)) {
      return "has a Concat or an IfPresent that the server cannot fill in";
    }
  } else {
    for (const auto& [name, source] : task.inputs) {
      if (!JsonText(source.constant).contains("{{$.inputs")) continue;
      return Formatted(
          "has a reference within the text of \"{}\", which the server fills in only "
          "for a container",
          name);
    }
  }
  for (const std::string& earlier : task.after) {
    if (task.runs_after_failure || !dag.tasks.at(earlier).condition) continue;
    return Formatted("is left out whenever {} is skipped", earlier);
  }
  return "";
}

void AddGaps(const Component& dag, std::set<const Component*>& seen,
             std::vector<std::string>& gaps) {
  if (!seen.insert(&dag).second) return;
  for (const auto& [name, task] : dag.tasks) {
    if (const std::string gap = GapOf(task, dag); !gap.empty()) {
      gaps.push_back(Formatted("on Kubeflow, task {} {}", name, gap));
    }
    AddGaps(*task.component, seen, gaps);
  }
}

}  // namespace

std::vector<std::string> KubeflowGaps(const Component& root) {
  std::set<const Component*> seen;
  std::vector<std::string> gaps;
  AddGaps(root, seen, gaps);
  return gaps;
}

}  // namespace joist::workflow
