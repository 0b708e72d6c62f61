#include "joist/workflow/flow/spec_builder.h"

#include "joist/base/format.h"
#include "joist/base/version.h"

namespace joist::workflow {

SpecBuilder::SpecBuilder(std::string pipeline) : pipeline_(std::move(pipeline)) {
  // kfp takes a component with the pipeline's name for the pipeline itself.
  taken_.insert(pipeline_);
}

std::string SpecBuilder::NewName(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = Formatted("{}-{}", wanted, ++repeats_[wanted] + 1);
  return name;
}

std::string SpecBuilder::AddDag(const std::string& name, Json component) {
  std::string key = "comp-" + NewName(name);
  this->component(key) = std::move(component);
  return key;
}

std::string SpecBuilder::AddLeaf(const std::string& name, Json component, Json executor) {
  const std::string unique = NewName(name);
  component["executorLabel"] = "exec-" + unique;
  document_.spec["deploymentSpec"]["executors"]["exec-" + unique] = std::move(executor);
  this->component("comp-" + unique) = std::move(component);
  return "comp-" + unique;
}

std::string SpecBuilder::AddCompiled(const std::string& name, const Document& document) {
  const Json& root = At(document.spec, "root");
  const Json& wrapped =
      At(document.spec, "components", "comp-" + Text(At(document.spec, "pipelineInfo", "name")));
  const bool is_wrapper = At(root, "dag", "tasks").size() == 1 &&
                          At(wrapped, "inputDefinitions") == At(root, "inputDefinitions") &&
                          At(wrapped, "outputDefinitions") == At(root, "outputDefinitions") &&
                          wrapped.contains("executorLabel");
  std::map<std::string, std::string> copied;
  return Copy(name, is_wrapper ? wrapped : root, document, copied);
}

std::string SpecBuilder::Copy(const std::string& name, Json component, const Document& from,
                              std::map<std::string, std::string>& copied) {
  if (component.contains("dag")) {
    for (const auto& [task_name, task] : component["dag"]["tasks"].items()) {
      Json& reference = task["componentRef"]["name"];
      const std::string old = reference;
      if (!copied.contains(old)) {
        copied[old] = Copy(task_name, At(from.spec, "components", old), from, copied);
      }
      reference = copied[old];
    }
    return AddDag(name, std::move(component));
  }
  const std::string label = component["executorLabel"];
  std::string key =
      AddLeaf(name, std::move(component), At(from.spec, "deploymentSpec", "executors", label));
  for (const auto& [platform, wishes] : At(from.platform, "platforms").items()) {
    if (const Json& own = At(wishes, "deploymentSpec", "executors", label); !own.is_null()) {
      document_.platform["platforms"][platform]["deploymentSpec"]["executors"]
                        [Text(this->component(key)["executorLabel"])] = own;
    }
  }
  return key;
}

Json* SpecBuilder::container(const std::string& name) {
  if (!component(name).contains("executorLabel")) return nullptr;
  Json& executor =
      document_.spec["deploymentSpec"]["executors"][Text(component(name)["executorLabel"])];
  return executor.contains("container") ? &executor["container"] : nullptr;
}

Document SpecBuilder::Finish(Json root, const std::string& description) {
  Json& spec = document_.spec;
  spec["root"] = std::move(root);
  spec["pipelineInfo"]["name"] = pipeline_;
  if (!description.empty()) spec["pipelineInfo"]["description"] = description;
  spec["schemaVersion"] = "2.1.0";
  spec["sdkVersion"] = Formatted("joist-{}", Version());
  return std::move(document_);
}

}  // namespace joist::workflow
