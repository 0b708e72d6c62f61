#pragma once

// Flow files and component.yaml files as they were written. Every part keeps its place in the file.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "joist/base/yaml.h"
#include "joist/workflow/spec/condition.h"
#include "joist/workflow/spec/document.h"
#include "joist/workflow/spec/port.h"

namespace joist::workflow {

// Such as {"tasks", "train", "model"}, {"parameters", "size"} or {"item", "url"}.
using Reference = Condition::Name;

// A reference, or else the constant in `node`, whose text may embed references.
struct Argument {
  YamlNode node;
  Reference reference;
};

struct Definition;
struct Group;

// One entry under `tasks`: a component, a group, or an import.
struct Step {
  struct Input {
    YamlNode key;
    Argument argument;
  };

  std::string name;
  YamlNode node;
  std::shared_ptr<const Definition> component;
  std::shared_ptr<const Group> group;
  std::optional<Argument> import;
  Port imported;

  std::map<std::string, Input> inputs;  // By port.
  std::vector<YamlNode> after;
  std::optional<Condition> when;
  YamlNode when_node;
  std::optional<Argument> for_each;
  std::string item_name = "item";
  int parallelism = 0;
  std::string exit_of;  // The step whose end this one follows, whatever that end is.

  // In the spec's form.
  Json retry;
  Json resources;
  std::map<std::string, std::string> environment;
  bool cache = true;

  std::map<std::string, bool> switches;  // The values taken for some of the component's switches.
};

struct Group {
  struct Output {
    std::vector<Argument> choices;
    bool is_one_of = false;
  };

  std::vector<Step> steps;
  std::map<std::string, Output> outputs;
};

// What a step can run: a v1 container, a flow or v1 graph, or what kfp 2 has compiled.
struct Definition {
  std::string name;
  std::string description;
  YamlNode node;
  Ports inputs;
  Ports outputs;  // A group's show only when it is compiled.

  std::optional<YamlNode> container;
  std::set<std::string> read_as_files;  // Parameters that the container takes by inputPath.
  std::set<std::string> switches;       // Parameters that decide an `if`.

  std::shared_ptr<const Group> group;
  std::optional<Document> compiled;
};

// Reads each file once, and refuses one that includes itself.
class Library {
 public:
  // `path` is relative to the file of `at`.
  std::shared_ptr<const Definition> Load(const std::string& path, const YamlNode& at);
  // Reads a flow or a v1 component that lies in `file`.
  std::shared_ptr<const Definition> Read(const YamlNode& node, const std::string& file);
  std::shared_ptr<const Definition> ReadInline(const YamlNode& node) {
    return Read(node, open_.back());
  }

 private:
  std::map<std::string, std::shared_ptr<const Definition>> loaded_;
  std::vector<std::string> open_;
};

Definition ReadFlow(const YamlNode& node, Library& library);
Definition ReadV1Component(const YamlNode& node, Library& library);

// Names as kfp rewrites them: "Filtered text" is filtered_text as a port, filtered-text as a task.
std::string PortName(std::string_view written);
std::string TaskName(std::string_view written);
// The key in `ports` that a name means. Refuses it as no `what`, at `at`.
std::string FindPort(const Ports& ports, const std::string& written, std::string_view what,
                     const YamlNode& at);

// A constant as a value for `port`. Refuses one that does not fit `what`.
Json ReadConstant(const YamlNode& node, const Port& port, std::string_view what);
// Condition::Parse, refusing at `at`.
Condition ParseAt(std::string_view text, const YamlNode& at);

}  // namespace joist::workflow
