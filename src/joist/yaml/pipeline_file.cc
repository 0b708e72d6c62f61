#include "joist/yaml/pipeline_file.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/storage/path.h"
#include "joist/yaml/group.h"
#include "joist/yaml/template.h"

namespace joist::yaml {
namespace {

std::span<const YamlNode> ListAt(const YamlNode& map, std::string_view key) {
  const YamlNode* list = map.Find(key);
  return list != nullptr ? list->items() : std::span<const YamlNode>();
}

// The name has no folder, so includes start at the working one.
YamlSource ReadPipe(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw SystemError("open", path, errno);
  YamlSource source{.name = "<pipe>"};
  using Bytes = std::istreambuf_iterator<char>;
  source.text.append_range(std::ranges::subrange(Bytes(file), Bytes()) |
                           std::views::take(YamlNode::kMostBytes + 1));
  if (source.text.size() <= YamlNode::kMostBytes) return source;
  throw UsageError(Formatted("{} gives more than {}", path, FormatBytes(YamlNode::kMostBytes)));
}

Group TopLevel(const YamlNode& root, Builder& builder) {
  Providers providers;
  if (const YamlNode* list = root.Find("providers"))
    AddProviders(*list, builder.folder(), providers);
  const YamlNode& pipeline = root.Get("pipeline");
  if (pipeline.is_list()) return {builder, pipeline, {}, {providers}};
  if (const YamlNode* type = pipeline.Find("type"))
    type->Choose("type of pipeline", {"chain", "composite"});
  pipeline.AllowKeys({"type", "name", "transforms", "source", "sink", "extra_transforms",
                      "windowing", "resource_hints", "providers"});
  CheckKeys(pipeline);
  return {builder, pipeline, {}, {providers, pipeline.Find("windowing")}};
}

void RefuseUnlessAllowed(const YamlNode& source, const YamlNode& test) {
  const std::string& type = source.Get("type").AsString();
  const std::string& name = source.Find("name") != nullptr ? source.Get("name").AsString() : type;
  const auto allows = [&](const YamlNode& entry) {
    return entry.AsString() == name || entry.AsString() == type;
  };
  if (type == "Create" || std::ranges::any_of(ListAt(test, "allowed_sources"), allows)) return;
  source.Fail(Formatted("the test would read from {}", name),
              "list it under \"mock_outputs\" or \"allowed_sources\"");
}

}  // namespace

std::string StepPlaces::Find(const Error& error) const {
  for (const std::string& text : {error.message(), error.details().at}) {
    // Of the scopes that a name starts with, the last in order is the innermost.
    for (const auto& [scope, node] : std::views::reverse(by_scope_)) {
      if (text.contains("step \"" + scope + '"') || text.contains("step \"" + scope + '/'))
        return node.Place();
    }
  }
  return "";
}

PipelineFile PipelineFile::Read(const std::string& path, const std::vector<YamlNode>& variables) {
  std::error_code ignored;
  if (path == "-") return {ReadPipe("/dev/stdin"), variables};
  return {std::filesystem::is_fifo(path, ignored) ? ReadPipe(path) : ReadSource(path), variables};
}

PipelineFile::PipelineFile(YamlSource source, const std::vector<YamlNode>& variables)
    : folder_(storage::ParentPath(source.name)) {
  if (folder_ == ".") folder_.clear();
  root_ = YamlNode::Parse(Render(std::move(source), variables, folder_));
  if (!root_.is_map()) root_.Fail("a pipeline's file is a map with the key \"pipeline\"");
  root_.AllowKeys({"pipeline", "options", "providers", "tests", "template"});
}

std::vector<PipelineFile::Option> PipelineFile::options() const {
  std::vector<Option> options;
  const YamlNode* map = root_.Find("options");
  if (map == nullptr) return options;
  for (const auto& [key, values] : map->entries()) {
    // ML transforms need no permission here.
    if (key.AsString() == "yaml_experimental_features") continue;
    Option& option = options.emplace_back(key);
    for (const YamlNode& value : values.ItemsOrSelf()) {
      const bool is_text = value.kind() == YamlNode::kString;
      option.flags.push_back(
          Formatted("--{}={}", key.AsString(), is_text ? value.AsString() : value.ToJson()));
    }
  }
  return options;
}

StepPlaces PipelineFile::Build(Pipeline& pipeline, const Registry& registry) const {
  Builder builder(pipeline, registry, folder_);
  TopLevel(root_, builder).ExpandAll();
  builder.CheckErrorsAreTaken();
  return std::move(builder.places());
}

std::span<const YamlNode> PipelineFile::tests() const { return ListAt(root_, "tests"); }

StepPlaces PipelineFile::BuildTest(const YamlNode& test, Pipeline& pipeline,
                                   const Registry& registry) const {
  test.AllowKeys({"name", "allowed_sources", "mock_inputs", "mock_outputs", "expected_inputs",
                  "expected_outputs"});
  if (ListAt(test, "expected_inputs").empty() && ListAt(test, "expected_outputs").empty()) {
    test.Fail("this test expects nothing", "give it \"expected_outputs\" or \"expected_inputs\"");
  }
  Builder builder(pipeline, registry, folder_);
  Group group = TopLevel(root_, builder);
  group.on_source = [&](const YamlNode& source) { RefuseUnlessAllowed(source, test); };

  const auto apply = [&](const char* type, const std::string& role, const YamlNode& entry,
                         const RowCollections& inputs) {
    entry.AllowKeys({"name", "elements"});
    const Pipeline::Scope scope(pipeline, role + " of " + entry.Get("name").AsString());
    return builder.ApplyWith(type, "elements", entry.Get("elements"), inputs);
  };
  for (const YamlNode& mock : ListAt(test, "mock_inputs")) {
    group.MockInput(group.FindMember(mock.Get("name")),
                    apply("Create", "mock input", mock, {}).at("output"));
  }
  for (const YamlNode& mock : ListAt(test, "mock_outputs")) {
    group.MockOutput(group.Resolve(mock.Get("name")),
                     apply("Create", "mock output", mock, {}).at("output"));
  }
  for (const YamlNode& expected : ListAt(test, "expected_inputs")) {
    const Inputs inputs = group.InputsOf(group.FindMember(expected.Get("name")));
    if (inputs.size() != 1) expected.Fail("\"expected_inputs\" is for a transform with one input");
    apply("AssertEqual", "expected input", expected,
          {{"input", builder.Flatten(inputs[0].second, expected)}});
  }
  for (const YamlNode& expected : ListAt(test, "expected_outputs")) {
    apply("AssertEqual", "expected output", expected,
          {{"input", group.Rows(group.Resolve(expected.Get("name")))}});
  }
  return std::move(builder.places());
}

}  // namespace joist::yaml
