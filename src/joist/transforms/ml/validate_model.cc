#include "joist/transforms/ml/validate_model.h"

#include <cmath>
#include <map>

#include "joist/formats/convert.h"
#include "joist/model/settings.h"
#include "joist/transforms/ml/document.h"
#include "joist/transforms/ml/setting_place.h"
#include "joist/transforms/ml/validation/verdict.h"
#include "joist/transforms/ml/whole_input.h"
#include "joist/transforms/rows/count_by.h"

namespace joist {
namespace {

constexpr ml::DocumentKind kMetrics{"joist.model_metrics", 1};
constexpr std::size_t kMostClasses = 1'000'000;

// Null for no scores but NaN. Of equal ones the first is the best.
Value BestIndex(const Value::List& scores) {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i].is_null() || std::isnan(scores[i].AsDouble())) continue;
    if (!best || scores[i].AsDouble() > scores[*best].AsDouble()) best = i;
  }
  return best ? Value(*best) : Value();
}

// Rows of a label, and of the index of the best score.
PCollection<Row> WithBestIndex(const PCollection<Row>& rows, std::size_t label,
                               std::size_t scores) {
  const Schema schema(
      {{"label", rows.schema()[label].type}, {"best", FieldType{FieldType::kInt64}.Nullable()}});
  const auto choose = [=](const Row& row, Output<Row>& out) {
    if (!row[scores].is_null() && row[scores].AsList().size() == 1) {
      throw UsageError("a list of one score would always predict the class 0",
                       {.help = "compare it with a threshold first, as with MapToFields"});
    }
    out.Slot().Reuse(schema);
    out.Slot()[0] = row[label];
    out.Slot()[1] = row[scores].is_null() ? Value() : BestIndex(row[scores].AsList());
    out.Commit();
  };
  return (rows | ParDo(choose).Named("Choose")).WithSchema(schema);
}

// A class is known by its text.
std::optional<std::string> ClassOf(const Value& value) {
  if (value.is_null()) return std::nullopt;
  if (const auto* text = std::get_if<std::string>(&value.variant())) return *text;
  if (const auto* flag = std::get_if<bool>(&value.variant())) return *flag ? "true" : "false";
  return std::to_string(value.AsInt());
}

void CheckTypes(const Field& label, const Field& prediction) {
  const auto kind_of = [](const FieldType& type) {
    return formats::IsInteger(type.kind) ? FieldType::kInt64 : type.kind;
  };
  const bool scores = prediction.type.kind == FieldType::kArray &&
                      formats::IsFloating(prediction.type.children[0].kind);
  const FieldType::Kind kind = kind_of(label.type);
  if (kind == (scores ? FieldType::kInt64 : kind_of(prediction.type)) &&
      (kind == FieldType::kInt64 || kind == FieldType::kString || kind == FieldType::kBool)) {
    return;
  }
  throw UsageError(Formatted("the label \"{}\" is {}, and the prediction \"{}\" is {}", label.name,
                             label.type.ToString(), prediction.name, prediction.type.ToString()),
                   {.help = "both must be text, integers or bools, and scores go with integers; "
                            "RunInference's argmax takes labels"});
}

double Ratio(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// Each of the outcomes is a label, a prediction and their count.
ModelMetrics Measure(const Iterable<Row>& outcomes, bool numbered) {
  struct Tally {
    ClassMetrics metrics;
    std::int64_t mistakes = 0;  // For `mistaken_for`.
  };
  std::map<std::pair<std::int64_t, std::string>, Tally> classes;
  const auto tally_of = [&](const std::string& name) -> Tally& {
    if (classes.size() > kMostClasses) throw UsageError("there are over 1,000,000 classes");
    return classes[{numbered ? std::stoll(name) : 0, name}];
  };
  ModelMetrics all;
  std::int64_t correct = 0;
  for (const Row& outcome : outcomes) {
    const std::optional<std::string> label = ClassOf(outcome[0]);
    const std::optional<std::string> prediction = ClassOf(outcome[1]);
    const std::int64_t count = outcome[2].AsInt();
    (label ? all.rows : all.unlabelled) += count;
    if (!label) continue;
    auto& [truth, mistakes] = tally_of(*label);
    truth.support += count;
    if (!prediction) continue;
    tally_of(*prediction).metrics.predicted += count;
    if (prediction == label) {
      truth.correct += count;
      correct += count;
    } else if (count > mistakes || (count == mistakes && prediction < truth.mistaken_for)) {
      mistakes = count;
      truth.mistaken_for = prediction;
    }
  }
  all.accuracy = Ratio(correct, all.rows);
  for (auto& [key, tally] : classes) {
    ClassMetrics& one = all.classes.emplace_back(std::move(tally.metrics));
    one.label = key.second;
    all.macro_precision += one.precision = Ratio(one.correct, one.predicted);
    all.macro_recall += one.recall = Ratio(one.correct, one.support);
    all.macro_f1 += one.f1 = Ratio(2 * one.correct, one.predicted + one.support);
  }
  for (double* sum : {&all.macro_precision, &all.macro_recall, &all.macro_f1}) {
    *sum /= static_cast<double>(std::max<std::size_t>(classes.size(), 1));
  }
  return all;
}

void Judge(const ValidateModelSettings& settings, ModelMetrics& all) {
  const auto check = [&](const std::string& figure, double value, std::optional<double> least) {
    if (least && value < *least) {
      all.problems.push_back(Formatted("the {} is {:.6g}, below {}", figure, value, *least));
    }
  };
  if (all.rows == 0) {
    all.problems.emplace_back("no row has a label");
  } else {
    check("accuracy", all.accuracy, settings.min_accuracy);
  }
  for (const ClassMetrics& one : all.classes) {
    const std::string of = Formatted(" of {:?}", one.label);
    if (one.predicted > 0) check("precision" + of, one.precision, settings.min_precision);
    if (one.support > 0) check("recall" + of, one.recall, settings.min_recall);
    if (one.support > 0) check("F1 score" + of, one.f1, settings.min_f1);
  }
  all.passed = all.problems.empty();
}

RowCollections Expand(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  for (const char* name : {"min_accuracy", "min_precision", "min_recall", "min_f1"}) {
    if (config[name].is_null() || (config[name].AsDouble() >= 0 && config[name].AsDouble() <= 1))
      continue;
    throw SettingError({name}, Formatted("{} is from 0 to 1", name));
  }
  const auto settings = FromRow<ValidateModelSettings>(config);
  const PCollection<Row>& rows = inputs.at("input");
  const Schema schema = rows.schema();
  const std::size_t label =
      ml::InSetting({"label_field"}, [&] { return schema.IndexOf(settings.label_field); });
  const std::size_t prediction = ml::InSetting(
      {"prediction_field"}, [&] { return schema.IndexOf(settings.prediction_field); });
  CheckTypes(schema[label], schema[prediction]);

  const auto check = [settings, numbered = formats::IsInteger(schema[label].type.kind)](
                         const Iterable<Row>& outcomes, Output<Row>& out) {
    ModelMetrics metrics = Measure(outcomes, numbered);
    Judge(settings, metrics);
    if (!settings.metrics_path.empty()) {
      ml::PublishFile(settings.metrics_path, ml::ToDocument(kMetrics, ToRow(metrics)));
    }
    ml::Enforce("the model", metrics.problems, settings.fail, settings.metrics_path);
    out(ToRow(metrics));
  };
  const PCollection<Row> all = ml::AllAtOnce(rows, "ValidateModel");
  const auto counts = schema[prediction].type.kind == FieldType::kArray
                          ? rows::CountBy(WithBestIndex(all, label, prediction), {0, 1})
                          : rows::CountBy(all, {label, prediction});
  return {
      {"output", ml::WithAll<Row>(counts, "Check", check).WithSchema(SchemaOf<ModelMetrics>())}};
}

}  // namespace

RowsToRows ValidateModel(const ValidateModelSettings& settings) {
  return UseBuiltIn(RegisterValidateModel, "ValidateModel", ConfigFrom(settings));
}

void RegisterValidateModel(Registry& registry) {
  registry.Add({.name = "ValidateModel",
                .description = "Computes a classifier's accuracy and each class's precision and "
                               "recall, and checks them against thresholds.",
                .config = DeclareConfig<ValidateModelSettings>(),
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = Expand});
}

}  // namespace joist
