#pragma once

// What passes between tasks.

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "joist/workflow/spec/json.h"

namespace joist::workflow {

struct Artifact {
  std::string name;
  std::string type;
  std::string uri;
  std::string checksum;
  Json metadata = Json::object();
};

struct Value;
using ValuePtr = std::shared_ptr<const Value>;
using Values = std::map<std::string, ValuePtr>;

struct Value {
  Json parameter;  // Null for artifacts.
  std::vector<Artifact> artifacts;
  std::set<std::int64_t> producers;  // The tasks that it comes from.
  std::vector<ValuePtr> items;       // If a loop has gathered it, what each turn gave.
  bool is_unknown = false;           // In a dry run, it comes from a task that would run.

  bool is_artifact() const { return parameter.is_null(); }
};

inline ValuePtr Share(Value value) { return std::make_shared<const Value>(std::move(value)); }

}  // namespace joist::workflow
