#include "joist/yaml/builder.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"
#include "joist/yaml/group.h"
#include "joist/yaml/unsupported.h"

namespace joist::yaml {
namespace {

constexpr std::size_t kMostTransforms = 2'000;
constexpr std::size_t kDeepestTransform = 50;

const YamlNode& ConfigOf(const YamlNode& transform) {
  static const YamlNode none;
  const YamlNode* config = transform.Find("config");
  return config != nullptr ? *config : none;
}

// The name of a transform's error output, if it has error_handling.
const YamlNode* ErrorTagOf(const YamlNode& transform) {
  const YamlNode* handling = ConfigOf(transform).Find("error_handling");
  if (handling == nullptr) return nullptr;
  handling->AllowKeys({"output", "threshold"});
  return &handling->Get("output");
}

bool Declares(const TransformSpec& spec, std::string_view setting) {
  return std::ranges::contains(spec.config, setting, &ConfigField::name);
}

}  // namespace

PCollection<Row> Outputs::Get(const std::string& tag, const YamlNode& reference) const {
  if (const auto found = all.find(tag); found != all.end()) return found->second;
  std::vector<std::string> tags(std::from_range, std::views::keys(all));
  if (!tag.empty() && tag != "out" && tag != "good" && tag != "output") {
    reference.Fail(
        Formatted("there is no output \"{}\"", tag),
        tag == "errors" ? "name the output for bad rows in error_handling" : Suggest(tag, tags));
  }
  if (all.contains("output")) return all.at("output");
  std::erase(tags, error_tag);
  if (tags.size() == 1) return all.at(tags[0]);
  if (tags.empty()) reference.Fail("this takes rows from a transform that gives none");
  reference.Fail("this takes rows from a transform with several outputs",
                 "name one as NAME.OUTPUT; " + Suggest("", tags));
}

Outputs Builder::Expand(const YamlNode& transform, Inputs inputs, Surroundings around) {
  if (++transforms_ > kMostTransforms) {
    transform.Fail(Formatted("there are more than {} transforms", FormatCount(kMostTransforms)));
  }
  if (++depth_ > kDeepestTransform)
    transform.Fail(Formatted("transforms nest deeper than {} levels", kDeepestTransform));
  const std::string& type = transform.Get("type").AsString();
  const auto provided = around.providers.find(type);
  const bool is_composite = type == "chain" || type == "composite";
  const bool is_built_in = !is_composite && provided == around.providers.end();

  const YamlNode* name = transform.Find("name");
  std::optional<Pipeline::Scope> scope;
  if (name != nullptr || !is_built_in)
    scope.emplace(pipeline_, name != nullptr ? name->AsString() : type);
  if (const YamlNode* own = transform.Find("windowing"); own != nullptr && type != "WindowInto") {
    around.windowing = own;
    for (auto& parts : std::views::values(inputs)) {
      for (PCollection<Row>& rows : parts) rows = Window(rows, *own);
    }
  }

  Outputs outputs;
  if (is_composite) {
    outputs = Group(*this, transform, inputs, around).ExpandAll();
  } else if (!is_built_in) {
    outputs = ExpandProvided(transform, provided->second, std::move(inputs), around);
  } else {
    outputs = ExpandBuiltIn(transform, inputs, around.providers);
    if (inputs.empty() && around.windowing != nullptr) {
      for (PCollection<Row>& rows : std::views::values(outputs.all))
        rows = Window(rows, *around.windowing);
    }
    if (!outputs.error_tag.empty()) {
      error_outputs_.push_back({transform, outputs.all[outputs.error_tag].collection(),
                                pipeline_.graph().built_ins.size()});
    }
  }
  --depth_;
  return outputs;
}

void Builder::CheckErrorsAreTaken() const {
  for (const ErrorOutput& errors : error_outputs_) {
    const auto takes = [&](const BuiltIn& step) {
      return std::ranges::any_of(step.inputs,
                                 [&](const auto& input) { return input.value == errors.rows; });
    };
    if (std::ranges::any_of(std::span(pipeline_.graph().built_ins).subspan(errors.next_built_in),
                            takes))
      continue;
    const YamlNode& tag = *ErrorTagOf(errors.transform);
    const YamlNode& name =
        errors.transform.Get(errors.transform.Find("name") != nullptr ? "name" : "type");
    tag.Fail("nothing takes this error output, so its rows would be lost",
             Formatted("give a transform, such as WriteToJson, \"input: {}.{}\"; in a chain, under "
                       "\"extra_transforms\"",
                       name.AsString(), tag.AsString()));
  }
}

Outputs Builder::ExpandProvided(const YamlNode& transform, const Provided& provided, Inputs inputs,
                                Surroundings around) {
  const YamlNode body = provided.Expand(ConfigOf(transform), transform);
  CheckKeys(body);
  return Expand(body, std::move(inputs), around);
}

const TransformSpec& Builder::FindSpec(const YamlNode& type, const Providers& providers) const {
  std::vector<std::string> others(std::from_range, std::views::keys(providers));
  others.append_range(std::array{"chain", "composite"});
  const std::string& name = type.AsString();
  try {
    return FindTransform(registry_, name, std::move(others));
  } catch (const UsageError& error) {
    type.Fail(error.message(), error.details().help);
  }
}

Outputs Builder::ExpandBuiltIn(const YamlNode& transform, const Inputs& inputs,
                               const Providers& providers) {
  const TransformSpec& spec = FindSpec(transform.Get("type"), providers);
  const YamlNode& config = ConfigOf(transform);
  Settings settings = BindSettings(config, spec, {"error_handling", "output_schema"});
  if (const YamlNode* keep = config.Find("keep_errors"))
    keep->Fail("in YAML, bad rows are kept with error_handling");
  if (Declares(spec, "keep_errors"))
    settings.emplace_back("keep_errors", ErrorTagOf(transform) != nullptr);
  if (Declares(spec, "input_order") && config.Find("input_order") == nullptr) {
    settings.emplace_back("input_order", Value::List(std::from_range, std::views::keys(inputs)));
  }
  const RowCollections connected = Connect(transform, spec, inputs);
  if (const YamlNode* windowing = transform.Find("windowing");
      windowing != nullptr && spec.name == "WindowInto") {
    return {{{"output", Window(connected.at("input"), *windowing)}}};
  }
  RowCollections outputs = Apply(spec.name, settings, connected, transform, config);
  if (spec.name.starts_with("ReadFrom") && outputs.at("output").schema().size() == 0) {
    Warn(Formatted("{}: {} gives no fields, since its input is empty", transform.Place(),
                   spec.name));
  }
  return HandleErrors(transform, spec, connected, std::move(outputs));
}

RowCollections Builder::Connect(const YamlNode& transform, const TransformSpec& spec,
                                const Inputs& inputs) {
  const YamlNode* given = transform.Find("input");
  const YamlNode& at = given != nullptr ? *given : transform;
  const bool is_source = spec.inputs.empty() && !spec.any_inputs;
  if (is_source && !inputs.empty())
    at.Fail(spec.name + " takes no input", "in a chain, it must come first");
  if (!is_source && inputs.empty()) {
    at.Fail(spec.name + " has no input",
            "name one with \"input\", or put the transforms in a \"type: chain\"");
  }
  RowCollections connected;
  for (const auto& [name, parts] : inputs) {
    const bool is_only = spec.inputs.size() == 1 && inputs.size() == 1;
    connected[is_only ? spec.inputs[0] : name] = Flatten(parts, at);
  }
  return connected;
}

Outputs Builder::HandleErrors(const YamlNode& transform, const TransformSpec& spec,
                              const RowCollections& inputs, RowCollections outputs) {
  const YamlNode& config = ConfigOf(transform);
  const YamlNode* tag = ErrorTagOf(transform);
  const YamlNode* schema = config.Find("output_schema");
  RowCollections handled;
  const auto errors = outputs.extract("errors");
  if (errors && (tag != nullptr || !Declares(spec, "keep_errors")))
    handled["errors"] = errors.mapped();
  if (tag != nullptr) {
    // The rows that a threshold is a share of: the input, or else all that a source read.
    for (const auto& [name, rows] : inputs.empty() ? outputs : inputs)
      handled["all " + name] = rows;
    if (inputs.empty() && errors) handled["all errors"] = errors.mapped();
  }
  if (schema == nullptr && !handled.contains("errors")) {
    if (tag != nullptr) tag->Fail(spec.name + " has no bad rows for error_handling to take");
    return {std::move(outputs)};
  }

  std::optional<Pipeline::Scope> scope;
  if (transform.Find("name") == nullptr) scope.emplace(pipeline_, spec.name + " checks");
  if (schema != nullptr) {
    if (!outputs.contains("output"))
      schema->Fail(spec.name + " has no main output for output_schema to check");
    const Settings settings = {{"schema", schema->ToJson()}, {"keep_errors", tag != nullptr}};
    const auto checked =
        Apply("ValidateWithSchema", settings, {{"input", outputs["output"]}}, *schema, *schema, 1);
    outputs["output"] = checked.at("output");
    if (tag != nullptr) handled["errors of output_schema"] = checked.at("errors");
  }
  if (tag == nullptr) {
    if (!handled.empty())
      Apply("HandleErrors", {{"threshold", 0.0}}, handled, transform, transform);
    return {std::move(outputs)};
  }
  if (outputs.contains(tag->AsString()) && tag->AsString() != "output")
    tag->Fail("another output has this name");
  if (tag->AsString() == "output" && outputs.contains("output"))
    tag->Fail("this is the name of the main output");
  const YamlNode& handling = config.Get("error_handling");
  Settings settings;
  if (const YamlNode* threshold = handling.Find("threshold"))
    settings.emplace_back("threshold", threshold->AsDouble());
  outputs[tag->AsString()] =
      Apply("HandleErrors", settings, handled, transform, handling).at("output");
  return {std::move(outputs), tag->AsString()};
}

RowCollections Builder::Apply(const std::string& type, const Settings& settings,
                              const RowCollections& inputs, const YamlNode& at,
                              const YamlNode& config, std::size_t skipped) {
  const std::size_t index = pipeline_.graph().built_ins.size();
  try {
    RowCollections outputs = registry_.Apply(pipeline_, type, MakeConfig(settings), inputs);
    places_.Add(pipeline_.graph().built_ins[index].scope, at);
    return outputs;
  } catch (const UsageError& error) {
    Error::Details details = error.details();
    const auto* setting = dynamic_cast<const SettingError*>(&error);
    if (setting != nullptr && !config.is_null()) {
      const SettingError::Path path(std::from_range, std::views::drop(setting->path(), skipped));
      details.at = config.Place(path, setting->part());
    } else if (setting != nullptr || details.at.empty()) {
      details.at = at.Place();
    }
    throw UsageError(error.message(), std::move(details));
  }
}

RowCollections Builder::ApplyWith(const char* type, const char* name, const YamlNode& value,
                                  const RowCollections& inputs) {
  return Apply(type, {{name, value.ToJson()}}, inputs, value, value, 1);
}

PCollection<Row> Builder::Flatten(const std::vector<PCollection<Row>>& parts, const YamlNode& at) {
  if (parts.size() == 1) return parts[0];
  RowCollections inputs;
  for (const PCollection<Row>& part : parts)
    inputs.emplace(Formatted("input{:04}", inputs.size()), part);
  return Apply("Flatten", {}, inputs, at, at).at("output");
}

PCollection<Row> Builder::Window(const PCollection<Row>& rows, const YamlNode& windowing) {
  return ApplyWith("WindowInto", "windowing", windowing, {{"input", rows}}).at("output");
}

}  // namespace joist::yaml
