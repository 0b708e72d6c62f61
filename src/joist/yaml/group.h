#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "joist/yaml/builder.h"

namespace joist::yaml {

// Refuses a key that a transform of its type cannot have.
void CheckKeys(const YamlNode& transform);

// The transforms of one chain or composite, and the wiring between them. Each is expanded when its
// output is first needed, so they may stand in any order, and a test runs only those that it needs.
class Group {
 public:
  // An output of a member, or else one of the composite's own inputs.
  struct Reference {
    std::optional<std::size_t> member;
    std::string tag;
    YamlNode at;
  };

  // `node` may also be a bare list of transforms.
  Group(Builder& builder, const YamlNode& node, Inputs inputs, Builder::Surroundings around);

  Outputs ExpandAll();

  // The rest is for tests.
  Reference Resolve(const YamlNode& name) const;
  std::size_t FindMember(const YamlNode& name) const { return FindMember(name.AsString(), name); }
  PCollection<Row> Rows(const Reference& reference);
  Inputs InputsOf(std::size_t member);
  void MockInput(std::size_t member, PCollection<Row> rows) { members_[member].mock_input = rows; }
  void MockOutput(const Reference& output, PCollection<Row> rows);
  // Called before a member that has no input is expanded.
  std::function<void(const YamlNode&)> on_source;

 private:
  struct Member {
    YamlNode node;
    std::vector<std::pair<std::string, std::vector<Reference>>> inputs;
    bool started = false;
    std::optional<Outputs> outputs;
    std::optional<PCollection<Row>> mock_input;
    std::map<std::string, PCollection<Row>> mock_outputs;
  };

  void AddMember(const YamlNode& node);
  std::size_t FindMember(const std::string& name, const YamlNode& at) const;
  void WireInLine(std::size_t count);
  void WireByInput(Member& member) const;
  const Outputs& OutputsOf(std::size_t member);

  Builder& builder_;
  Inputs inputs_;
  Providers providers_;
  const YamlNode* windowing_;
  std::vector<Member> members_;
  std::multimap<std::string, std::size_t> by_name_;
  std::multimap<std::string, std::size_t> by_type_;
  std::optional<std::size_t> last_in_line_;
  std::size_t waiting_ = 0;  // The members whose inputs are being expanded.
  std::vector<std::pair<std::string, Reference>> exports_;
};

}  // namespace joist::yaml
