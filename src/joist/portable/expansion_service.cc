#include "joist/portable/expansion_service.h"

#include <absl/strings/ascii.h>
#include <org/apache/beam/model/job_management/v1/beam_expansion_api.pb.h>
#include <org/apache/beam/model/pipeline/v1/external_transforms.pb.h>
#include <re2/re2.h>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/formats/json.h"
#include "joist/portable/messages.h"
#include "joist/portable/schemas.h"

namespace joist::portable {
namespace {

using expansion_pb::DiscoverSchemaTransformRequest;
using expansion_pb::DiscoverSchemaTransformResponse;
using expansion_pb::ExpansionRequest;
using expansion_pb::ExpansionResponse;

constexpr std::string_view kService = "/org.apache.beam.model.expansion.v1.ExpansionService/";
constexpr std::string_view kSchemaTransform = "beam:expansion:payload:schematransform:v1";

// Beam Python finds a transform by any part of its identifier, so none may contain another.
std::string Identifier(std::string name) {
  RE2::GlobalReplace(&name, "([a-z0-9])([A-Z])", R"(\1_\2)");
  return Formatted("beam:schematransform:joist:{}:v1", absl::AsciiStrToLower(name));
}

const TransformSpec& Find(const Registry& registry, const std::string& identifier) {
  std::vector<std::string> known;
  for (const auto& [name, spec] : registry.all()) {
    if (known.emplace_back(Identifier(name)) == identifier) return spec;
  }
  throw UsageError(Formatted("there is no transform \"{}\"", identifier),
                   {.help = Suggest(identifier, known)});
}

void Discover(const Registry& registry, DiscoverSchemaTransformResponse& response) {
  for (const auto& [name, spec] : registry.all()) {
    auto& offered = (*response.mutable_schema_transform_configs())[Identifier(name)];
    offered.set_description(spec.description);
    offered.mutable_input_pcollection_names()->Assign(spec.inputs.begin(), spec.inputs.end());
    offered.mutable_output_pcollection_names()->Assign(spec.outputs.begin(), spec.outputs.end());

    // To other SDKs, a setting that may be left out is one that may be null.
    std::vector<Field> fields;
    fields.reserve(spec.config.size());
    for (const ConfigField& setting : spec.config) {
      fields.push_back(
          {setting.name, setting.fallback.is_null() ? setting.type : setting.type.Nullable()});
    }
    pb::Schema& schema = *offered.mutable_config_schema();
    ToProto(Schema(std::move(fields)), schema);
    for (int i = 0; i < schema.fields_size(); ++i) {
      schema.mutable_fields(i)->set_description(spec.config[i].description);
    }
  }
}

// The sender types a value by its looks: size=224 comes as a number, and a mapping as a map.
Row ReadConfig(const TransformSpec& spec, const pb::SchemaTransformPayload& payload) {
  if (payload.configuration_schema().fields().empty()) return MakeConfig({});
  const Schema schema = FromProto(payload.configuration_schema());
  ByteReader bytes(payload.configuration_row(), schema);
  Row given;
  Coder<Row>::Decode(bytes, given);

  std::vector<std::pair<std::string, Value>> settings;
  for (const Field& field : schema.fields()) {
    Value& value = settings.emplace_back(field.name, given[field.name]).second;
    const auto declared = std::ranges::find(spec.config, field.name, &ConfigField::name);
    if (declared == spec.config.end() || value.is_null()) continue;
    const bool is_number = std::holds_alternative<std::int64_t>(value.variant());
    if (IsAnyType(declared->type) || (declared->type.kind == FieldType::kString && is_number)) {
      std::string text;
      formats::AppendText(value, field.type, text);
      value = std::move(text);
    }
  }
  return MakeConfig(settings);
}

void Expand(const Registry& registry, const WorkerEnvironment& workers,
            const ExpansionRequest& request, ExpansionResponse& response) {
  try {
    const pb::FunctionSpec& call = request.transform().spec();
    if (call.urn() != kSchemaTransform) {
      throw UsageError(Formatted("Joist offers only schema transforms, and not {}", call.urn()));
    }
    const auto payload = Parse<pb::SchemaTransformPayload>(call.payload());
    const TransformSpec& spec = Find(registry, payload.identifier());
    pb::Environment environment;
    ToProto(workers, environment);
    ExpandBuiltIn(registry, spec.name, ReadConfig(spec, payload), environment, request, response);
  } catch (const Error& error) {
    response.Clear();
    response.set_error(error.what());
  }
}

}  // namespace

ExpansionService::ExpansionService(const Registry& registry, const WorkerEnvironment& workers,
                                   const std::string& host, int port) {
  server_.AddUnary<DiscoverSchemaTransformRequest, DiscoverSchemaTransformResponse>(
      Formatted("{}DiscoverSchemaTransform", kService),
      [&registry](const auto&, auto& response) { Discover(registry, response); });
  server_.AddUnary<ExpansionRequest, ExpansionResponse>(
      Formatted("{}Expand", kService), [&registry, workers](const auto& request, auto& response) {
        Expand(registry, workers, request, response);
      });
  port_ = server_.Start(host, port);
}

}  // namespace joist::portable
