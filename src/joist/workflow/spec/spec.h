#pragma once

// A compiled pipeline, checked and ready to run.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "joist/workflow/spec/condition.h"
#include "joist/workflow/spec/port.h"

namespace joist::workflow {

// Where a task's input or a DAG's output comes from.
struct Source {
  enum Kind { kConstant, kInput, kOutput, kStatus };

  Kind kind = kConstant;
  Json constant;
  std::string task;                 // For kOutput and kStatus.
  std::string name;                 // Of the DAG's input, or of that task's output.
  std::vector<std::string> fields;  // To select from the value, one within the other.
};

// All text here may hold placeholders.
struct Container {
  std::string image;
  std::vector<std::string> command;
  std::vector<std::string> args;
  std::map<std::string, std::string> environment;
  std::string cpu_limit;  // In Kubernetes' units. Empty for none.
  std::string memory_limit;
  std::string accelerators;
};

// A spec has no field for the inputs that make no difference to a task's result. So a container
// lists them, between commas, in this variable.
inline constexpr const char* kCacheIgnores = "JOIST_CACHE_IGNORES";

struct Importer {
  std::string uri;
  Json metadata;
};

struct Loop {
  Json items;               // A list, or null when `items_input` has them.
  std::string items_input;  // Among the task's inputs.
  std::string item_input;   // Among its component's.
  int parallelism = 0;      // Zero for no limit.
};

struct Retry {
  int count = 0;
  double pause_seconds = 0;
  double factor = 2;
  double longest_pause_seconds = 3600;
};

struct Component;

struct Task {
  std::shared_ptr<const Component> component;
  std::map<std::string, Source> inputs;
  std::set<std::string> after;  // Includes every task that an input comes from.
  std::vector<std::string> followers;
  bool runs_after_failure = false;
  std::optional<Condition> condition;  // Its names end in those of inputs.
  std::string condition_text;
  std::optional<Loop> loop;
  Retry retry;
  bool cache = false;
  std::string cache_key;
};

// A container, an importer, or else a DAG.
struct Component {
  Ports inputs;
  Ports outputs;
  std::optional<Container> container;
  std::optional<Importer> importer;
  std::map<std::string, Task> tasks;
  std::map<std::string, std::vector<Source>> results;  // Each is the first source that has a value.
  std::size_t size = 1;                                // With all tasks within, at any depth.

  bool is_dag() const { return !container && !importer; }
};

struct Spec {
  std::string name;
  std::shared_ptr<const Component> root;
};

// Throws UsageError, with `file` and the key, for cycles, unknown names and missing inputs.
Spec ReadSpec(const Json& spec, const std::string& file);

// A Kubernetes quantity, such as "500m" or "4Gi", as cores or bytes. Nullopt if it is none.
std::optional<double> ParseQuantity(std::string_view text);

// The values that NAME=VALUE settings give to a pipeline's parameters, without the defaults. Throws
// UsageError for a name or value that does not fit, and for a required parameter left out.
Json BindParameters(const Ports& ports, const std::vector<std::string>& settings);

}  // namespace joist::workflow
