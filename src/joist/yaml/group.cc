#include "joist/yaml/group.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist::yaml {
namespace {

// That of the top-level pipeline may be absent.
std::string TypeOf(const YamlNode& transform) {
  const YamlNode* type = transform.is_map() ? transform.Find("type") : nullptr;
  return type != nullptr ? type->AsString() : "composite";
}

bool IsGroup(const YamlNode& transform) {
  return TypeOf(transform) == "chain" || TypeOf(transform) == "composite";
}

const YamlNode* NonEmpty(const YamlNode* node) {
  if (node == nullptr || node->is_scalar()) return node;
  return (node->is_map() ? node->entries().empty() : node->items().empty()) ? nullptr : node;
}

}  // namespace

void CheckKeys(const YamlNode& transform) {
  std::vector<std::string> keys = {"type", "name", "input", "windowing", "resource_hints"};
  if (IsGroup(transform))
    keys.append_range(std::array{"transforms", "source", "sink", "output", "providers"});
  if (!IsGroup(transform) || transform.Find("type") == nullptr) keys.emplace_back("config");
  if (TypeOf(transform) == "chain") keys.emplace_back("extra_transforms");
  for (const auto& entry : transform.entries()) {
    if (IsGroup(transform) || std::ranges::contains(keys, entry.name())) continue;
    if (Suggest(entry.name(), keys).ends_with('?')) break;
    entry.key.Fail(Formatted("a transform has no key \"{}\"", entry.name()),
                   "its settings go under \"config\"");
  }
  transform.AllowKeys(keys);
}

Group::Group(Builder& builder, const YamlNode& node, Inputs inputs, Builder::Surroundings around)
    : builder_(builder),
      inputs_(std::move(inputs)),
      providers_(around.providers),
      windowing_(around.windowing) {
  const auto find = [&](std::string_view key) { return node.is_list() ? nullptr : node.Find(key); };
  const auto add_all = [&](const YamlNode* list) {
    if (list != nullptr)
      std::ranges::for_each(list->items(), [&](const YamlNode& each) { AddMember(each); });
  };
  if (const YamlNode* providers = find("providers"))
    AddProviders(*providers, builder.folder(), providers_);
  if (const YamlNode* source = find("source")) AddMember(*source);
  add_all(node.is_list() ? &node : find("transforms"));
  if (const YamlNode* sink = find("sink")) AddMember(*sink);
  if (members_.empty()) node.Fail("there are no transforms here", "list them under \"transforms\"");

  // Beam takes a composite for a chain if it has an input and none of its transforms names one.
  const auto is_wired = [](const Member& member) {
    return NonEmpty(member.node.Find("input")) != nullptr;
  };
  const bool in_line =
      TypeOf(node) == "chain" || (!inputs_.empty() && std::ranges::none_of(members_, is_wired));
  const std::size_t line = in_line ? members_.size() : 0;
  add_all(find("extra_transforms"));
  if (in_line) WireInLine(line);
  if (find("source") != nullptr) members_[0].inputs.clear();
  for (Member& member : std::span(members_).subspan(line)) WireByInput(member);

  if (const YamlNode* output = find("output"); output != nullptr && output->is_scalar()) {
    exports_.emplace_back("output", Resolve(*output));
  } else if (output != nullptr) {
    for (const auto& entry : output->entries())
      exports_.emplace_back(entry.name(), Resolve(entry.value));
  }
}

void Group::AddMember(const YamlNode& node) {
  CheckKeys(node);
  by_type_.emplace(node.Get("type").AsString(), members_.size());
  if (const YamlNode* name = node.Find("name")) by_name_.emplace(name->AsString(), members_.size());
  members_.push_back({node});
}

void Group::WireInLine(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Member& member = members_[i];
    const YamlNode* input = member.node.Find("input");
    if (input != nullptr && (i > 0 || NonEmpty(input) != nullptr)) {
      input->Fail("in a chain, a transform takes the output of the one before",
                  "put this one under \"extra_transforms\", or use \"type: composite\"");
    }
    if (i > 0) member.inputs = {{"input", {{i - 1, "", member.node}}}};
    if (i > 0 || input != nullptr) continue;
    for (const std::string& name : std::views::keys(inputs_))
      member.inputs.push_back({name, {{{}, name, member.node}}});
  }
  last_in_line_ = count - 1;
}

void Group::WireByInput(Member& member) const {
  const auto wire = [&](const std::string& name, const YamlNode& sources) {
    std::vector<Reference> references;
    for (const YamlNode& source : sources.ItemsOrSelf()) references.push_back(Resolve(source));
    if (references.empty()) sources.Fail("this input names no transform");
    member.inputs.emplace_back(name, std::move(references));
  };
  const YamlNode* input = NonEmpty(member.node.Find("input"));
  if (input != nullptr && input->is_map()) {
    for (const auto& entry : input->entries()) wire(entry.name(), entry.value);
  } else if (input != nullptr) {
    wire("input", *input);
  }
}

std::size_t Group::FindMember(const std::string& name, const YamlNode& at) const {
  const auto& index = by_name_.contains(name) ? by_name_ : by_type_;
  if (index.count(name) == 1) return index.find(name)->second;
  if (index.contains(name))
    at.Fail(Formatted("several transforms are called \"{}\"", name),
            "give each a \"name\" of its own");
  std::set<std::string> names(std::from_range, std::views::keys(by_name_));
  names.insert_range(std::views::keys(by_type_));
  names.insert_range(std::views::keys(inputs_));
  at.Fail(Formatted("there is no transform \"{}\" to take rows from", name), Suggest(name, names));
}

Group::Reference Group::Resolve(const YamlNode& name) const {
  const std::string& text = name.AsString();
  if (std::ranges::contains(std::views::keys(inputs_), text)) return {{}, text, name};
  const std::size_t dot = by_name_.contains(text) ? std::string::npos : text.rfind('.');
  return {FindMember(text.substr(0, dot), name),
          dot == std::string::npos ? "" : text.substr(dot + 1), name};
}

Outputs Group::ExpandAll() {
  for (std::size_t i = 0; i < members_.size(); ++i) OutputsOf(i);
  if (exports_.empty() && last_in_line_) return OutputsOf(*last_in_line_);
  Outputs outputs;
  for (const auto& [name, reference] : exports_) outputs.all[name] = Rows(reference);
  return outputs;
}

PCollection<Row> Group::Rows(const Reference& reference) {
  if (!reference.member) {
    const auto input = std::ranges::find(inputs_, reference.tag, &Inputs::value_type::first);
    input->second = {builder_.Flatten(input->second, reference.at)};
    return input->second[0];
  }
  const auto& mocks = members_[*reference.member].mock_outputs;
  if (mocks.empty()) return OutputsOf(*reference.member).Get(reference.tag, reference.at);
  if (!mocks.contains(reference.tag))
    reference.at.Fail("the test mocks another output of this transform, but not this one");
  return mocks.at(reference.tag);
}

Inputs Group::InputsOf(std::size_t member) {
  if (const auto& mock = members_[member].mock_input) return {{"input", {*mock}}};
  Inputs inputs;
  for (const auto& [name, references] : members_[member].inputs) {
    std::vector<PCollection<Row>> parts;
    for (const Reference& reference : references) parts.push_back(Rows(reference));
    inputs.emplace_back(name, std::move(parts));
  }
  return inputs;
}

void Group::MockOutput(const Reference& output, PCollection<Row> rows) {
  members_[*output.member].mock_outputs[output.tag] = rows;
}

const Outputs& Group::OutputsOf(std::size_t index) {
  constexpr std::size_t kLongestWait = 1000;
  Member& member = members_[index];
  if (member.outputs) return *member.outputs;
  if (std::exchange(member.started, true))
    member.node.Fail("this transform depends on its own output");
  if (++waiting_ > kLongestWait)
    member.node.Fail(Formatted("more than {} transforms wait for this one", kLongestWait));
  Inputs inputs = InputsOf(index);
  --waiting_;
  if (inputs.empty() && on_source) on_source(member.node);
  return member.outputs.emplace(
      builder_.Expand(member.node, std::move(inputs), {providers_, windowing_}));
}

}  // namespace joist::yaml
