#pragma once

#include <optional>
#include <string>

#include "joist/base/yaml.h"
#include "joist/workflow/spec/json.h"

namespace joist::workflow {

// A compiled pipeline, in schema 2.1.0.
struct Document {
  Json spec;
  Json platform;  // What it asks of Kubernetes. Null if nothing.
};

// What a file holds: a compiled pipeline, or else a flow or a v1 component.
struct File {
  std::optional<Document> compiled;
  YamlNode source;
};

// Reads YAML or JSON. A pipeline of schema 2.0.0, or in a job's wrapper, is brought to 2.1.0.
File ReadWorkflowFile(const std::string& path);

// Throws UsageError for a number that JSON cannot hold.
Json ToJson(const YamlNode& node);

}  // namespace joist::workflow
