#include "joist/yaml/unsupported.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist::yaml {
namespace {

struct Advice {
  std::string_view transform;  // For a setting, empty stands for any.
  std::string_view setting;
  std::string_view text;
};

constexpr std::string_view kUseBeam =
    "run the file with Beam Python, which can call Joist's transforms: see docs/beam-python.md";

constexpr auto kAdvice = std::to_array<Advice>({
    {"Sql", "",
     "write WHERE as Filter, SELECT as MapToFields, GROUP BY as Combine, and JOIN as Join"},
    {"PyTransform", "", kUseBeam},
    {"AnomalyDetection", "", kUseBeam},
    {"Enrichment", "", "export the table to files, and Join them"},
    {"MatchAll", "", "give the glob to a reader as its \"path\""},
    {"RunInference", "model_handler",
     "Joist runs ONNX files and calls no service. Export the model, and replace this block with\n"
     "           model_uri: model.onnx\n"
     "           inputs: [{field: FIELD}]       # for preprocess; MapToFields can make the field\n"
     "           outputs: [{field: inference}]  # for postprocess and inference_tag\n"
     "         docs/ml.md has all their keys"},
    {"RunInference", "inference_tag", "name the field with \"outputs: [{field: NAME}]\""},
    {"RunInference", "inference_args",
     "give each constant as \"inputs: [{name: NAME, value: [1.0]}]\""},
    {"ReadFromCsv", "filename_column",
     "read each file by itself, add its name with MapToFields, and Flatten them"},
    {"", "dependencies", "no Python runs: leave it out, and keep to docs/expressions.md"},
});

// Parts of the names of Beam's connectors.
constexpr std::array kServices = {
    "BigQuery", "BigTable", "Bigtable",  "Datadog", "Debezium", "Delta",     "Firestore", "IbmMQ",
    "Iceberg",  "Jdbc",     "Jms",       "Kafka",   "Kinesis",  "MongoDB",   "MySql",     "Oracle",
    "Postgres", "PubSub",   "Snowflake", "Spanner", "Splunk",   "SqlServer", "Dicom"};

std::string AdviceOnTransform(const std::string& name) {
  for (const Advice& advice : kAdvice) {
    if (advice.transform == name && advice.setting.empty()) return std::string(advice.text);
  }
  if (std::ranges::none_of(kServices, [&](const char* part) { return name.contains(part); })) {
    return "";
  }
  return Formatted("Joist reads and writes only files. Use those, or {}", kUseBeam);
}

}  // namespace

const TransformSpec& FindTransform(const Registry& registry, const std::string& name,
                                   std::vector<std::string> others) {
  if (registry.all().contains(name)) return registry.Find(name);
  if (std::string advice = AdviceOnTransform(name); !advice.empty()) {
    throw UsageError(name + " is not supported", {.help = std::move(advice)});
  }
  others.insert_range(others.begin(), std::views::keys(registry.all()));
  const std::string nearest = Suggest(name, others);
  throw UsageError(Formatted("there is no transform \"{}\"", name),
                   {.help = nearest.ends_with('?') ? nearest : "joist transforms lists them"});
}

std::string AdviceOnSetting(std::string_view transform, std::string_view setting) {
  for (const Advice& advice : kAdvice) {
    const bool applies = advice.transform.empty() || advice.transform == transform;
    if (applies && advice.setting == setting) return std::string(advice.text);
  }
  return "";
}

}  // namespace joist::yaml
