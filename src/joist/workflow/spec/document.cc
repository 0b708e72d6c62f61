#include "joist/workflow/spec/document.h"

#include <absl/strings/str_replace.h>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/storage/file_system.h"
#include "joist/workflow/spec/port.h"

namespace joist::workflow {
namespace {

// Schema 2.0.0 wraps each value in its type.
Json Unwrap(const Json& value) {
  if (value.contains("intValue"))
    return Convert(value["intValue"], Type::kInteger).value_or(Json());
  return value.contains("doubleValue") ? value["doubleValue"]
                                       : Json(Text(At(value, "stringValue")));
}

void UpgradeConstant(Json& holder) {
  if (!holder.contains("constantValue")) return;
  holder["constant"] = Unwrap(holder["constantValue"]);
  holder.erase("constantValue");
}

// Calls `change` on each member of what lies at `pointer`, if anything does.
template <typename Change>
void ForEach(Json& json, const char* pointer, const Change& change) {
  const Json::json_pointer place(pointer);
  if (!json.contains(place)) return;
  for (const auto& [name, member] : json[place].items()) change(name, member);
}

void UpgradeTask(Json& task, Json& components) {
  ForEach(task, "/inputs/parameters", [&](const std::string& name, Json& source) {
    if (source.contains("runtimeValue")) UpgradeConstant(source["runtimeValue"]);
    const std::string component = Text(At(task, "componentRef", "name"));
    if (source.contains("taskFinalStatus") && components.contains(component)) {
      components[component]["inputDefinitions"]["parameters"][name] = {
          {"parameterType", "TASK_FINAL_STATUS"}, {"isOptional", true}};
    }
  });
  if (At(task, "triggerPolicy", "condition").is_string()) {
    Json& condition = task["triggerPolicy"]["condition"];
    condition =
        absl::StrReplaceAll(Text(condition), {{"inputs.parameters['", "inputs.parameter_values['"},
                                              {"'].string_value", "']"},
                                              {"'].int_value", "']"},
                                              {"'].double_value", "']"}});
  }
}

void UpgradeComponent(Json& component, Json& components) {
  const auto upgrade = [](const std::string& /*name*/, Json& port) {
    if (!port.contains("type")) return;
    const std::string type = Text(port["type"]);
    port["parameterType"] = type == "INT"      ? "NUMBER_INTEGER"
                            : type == "DOUBLE" ? "NUMBER_DOUBLE"
                                               : type;
    port.erase("type");
  };
  ForEach(component, "/inputDefinitions/parameters", upgrade);
  ForEach(component, "/outputDefinitions/parameters", upgrade);
  ForEach(component, "/dag/tasks",
          [&](const std::string& /*name*/, Json& task) { UpgradeTask(task, components); });
}

void Upgrade(Json& spec) {
  Json& components = spec["components"];
  UpgradeComponent(spec["root"], components);
  for (Json& component : components) UpgradeComponent(component, components);
  ForEach(spec, "/deploymentSpec/executors", [](const std::string& /*name*/, Json& executor) {
    if (executor.contains("importer")) UpgradeConstant(executor["importer"]["artifactUri"]);
  });
  spec["schemaVersion"] = "2.1.0";
}

// A job's values become the defaults of its pipeline.
void ApplyJob(const Json& config, Json& spec) {
  ForEach(spec, "/root/inputDefinitions/parameters", [&](const std::string& name, Json& port) {
    const Json& old = At(config, "parameters", name);
    const Json value = old.is_null() ? At(config, "parameterValues", name) : Unwrap(old);
    if (value.is_null()) return;
    port["defaultValue"] = value;
    port["isOptional"] = true;
  });
  if (config.contains("gcsOutputDirectory")) {
    spec["defaultPipelineRoot"] = config["gcsOutputDirectory"];
  }
}

Document ToDocument(Json top, Json platform) {
  Document document = {.platform = std::move(platform)};
  if (top.contains("platform_spec")) document.platform = top["platform_spec"];
  document.spec = std::move(top.contains("pipelineSpec")    ? top["pipelineSpec"]
                            : top.contains("pipeline_spec") ? top["pipeline_spec"]
                                                            : top);
  const std::string version = Text(At(document.spec, "schemaVersion"));
  if (version == "2.0.0") {
    Upgrade(document.spec);
  } else if (version != "2.1.0") {
    throw UsageError(Formatted("schemaVersion is \"{}\"; Joist reads 2.1.0 and 2.0.0", version));
  }
  ApplyJob(At(top, "runtimeConfig"), document.spec);
  return document;
}

}  // namespace

Json ToJson(const YamlNode& node) {
  std::optional<Json> json = ParseJson(node.ToJson());
  if (!json) node.Fail("this holds a number that is not finite, or text that is not UTF-8");
  return std::move(*json);
}

File ReadWorkflowFile(const std::string& path) {
  const std::optional<storage::FileInfo> info = storage::FileSystemFor(path).Stat(path);
  if (!info || info->is_folder) throw UsageError("there is no file " + path);
  if (info->size > YamlNode::kMostBytes) {
    throw UsageError(Formatted("{} is larger than {}", path, FormatBytes(YamlNode::kMostBytes)));
  }
  const auto is_compiled = [](const auto& has) {
    return has("schemaVersion") || has("pipelineInfo") || has("pipelineSpec") ||
           has("pipeline_spec");
  };
  std::string text = storage::ReadFile(path);
  // YAML would read 1e-05 as text, and is much slower.
  Json top = ParseJson(text).value_or(Json());
  Json platform;
  if (!is_compiled([&](const char* key) { return top.contains(key); })) {
    const std::vector<YamlNode> documents =
        YamlNode::ParseAll({.name = path, .text = std::move(text)});
    if (documents.empty() || !documents[0].is_map()) {
      throw UsageError(path + " holds no flow, component or pipeline spec");
    }
    if (!is_compiled([&](const char* key) { return documents[0].Find(key) != nullptr; })) {
      if (documents[0].Find("apiVersion") != nullptr) {
        documents[0].Fail("this is a Kubernetes resource, such as kfp 1 writes for Argo",
                          "compile the pipeline with kfp 2, or with kfp.v2.compiler");
      }
      return {.source = documents[0]};
    }
    top = ToJson(documents[0]);
    if (documents.size() > 1) platform = ToJson(documents[1]);
  }
  try {
    return {.compiled = ToDocument(std::move(top), std::move(platform))};
  } catch (const Json::exception& error) {
    throw UsageError("this is no valid pipeline spec", {.at = path, .cause = error.what()});
  } catch (const UsageError& error) {
    throw UsageError(error.message(), {.at = path});
  }
}

}  // namespace joist::workflow
