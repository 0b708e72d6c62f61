#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/struct_schema.h"
#include "joist/transforms/image/built_in.h"

namespace joist {

struct ValidateModelSettings {
  std::string label_field = "label";
  std::string prediction_field = "prediction";
  std::string metrics_path;
  std::optional<double> min_accuracy;
  std::optional<double> min_precision;
  std::optional<double> min_recall;
  std::optional<double> min_f1;
  bool fail = true;

  static constexpr std::array kHelp = {
      "The field with the true class: text, an integer or a bool",
      "The field with the predicted class, or with a list of scores whose best index is that",
      "A JSON file to write, with the figures",
      "The least share of right predictions",
      "The least precision of every class that is predicted",
      "The least recall of every class that is a label",
      "The least F1 score of every class that is a label",
      "Fail the job when a figure is too low, after writing the file. If not, warn"};
};
JOIST_SCHEMA(ValidateModelSettings, label_field, prediction_field, metrics_path, min_accuracy,
             min_precision, min_recall, min_f1, fail);

// A ratio of nothing is 0, as in scikit-learn.
struct ClassMetrics {
  std::string label;
  std::int64_t support = 0;  // The rows that have this label.
  std::int64_t predicted = 0;
  std::int64_t correct = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  std::optional<std::string> mistaken_for;  // The most frequent wrong prediction.
};
JOIST_SCHEMA(ClassMetrics, label, support, predicted, correct, precision, recall, f1, mistaken_for);

struct ModelMetrics {
  std::int64_t rows = 0;  // Those with a label. A null prediction is a wrong one.
  std::int64_t unlabelled = 0;
  double accuracy = 0;
  double macro_precision = 0;
  double macro_recall = 0;
  double macro_f1 = 0;
  bool passed = true;
  std::vector<std::string> problems;
  std::vector<ClassMetrics> classes;
};
JOIST_SCHEMA(ModelMetrics, rows, unlabelled, accuracy, macro_precision, macro_recall, macro_f1,
             passed, problems, classes);

// Compares a classifier's predictions with the labels. Gives one row, a ModelMetrics.
RowsToRows ValidateModel(const ValidateModelSettings& settings);

void RegisterValidateModel(Registry& registry);

}  // namespace joist
