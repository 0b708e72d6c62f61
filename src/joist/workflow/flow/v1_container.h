#pragma once

// The placeholders of a v1 component.yaml.

#include <map>
#include <set>
#include <string>

#include "joist/workflow/flow/flow.h"

namespace joist::workflow {

// Checks a component's placeholders, and fits its inputs to them. In v1 any input can be read as a
// value or as a file, whatever its type; in a spec only a parameter has a value.
void StudyContainer(Definition& component);

// The artifact that carries a parameter to an inputPath.
std::string FilePortName(const std::string& parameter);

// What one task knows of its inputs when it is compiled.
struct ContainerUse {
  std::set<std::string> present;
  std::set<std::string> perhaps_present;  // Optional parameters of the pipeline feed these.
  std::map<std::string, bool> switches;
  std::map<std::string, std::string> producer_ports;
};

// The container in the spec's form. What `use` settles is settled here, because Kubeflow's own
// servers lack some of the spec's placeholders.
Json CompileContainer(const Definition& component, const ContainerUse& use);

}  // namespace joist::workflow
