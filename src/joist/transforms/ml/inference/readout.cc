#include "joist/transforms/ml/inference/readout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/formats/text.h"
#include "joist/storage/file_system.h"

namespace joist::ml {
namespace {

FieldType::Kind KindOf(Element element) {
  if (element == Element::kString) return FieldType::kString;
  if (element == Element::kBool) return FieldType::kBool;
  if (element == Element::kDouble) return FieldType::kDouble;
  return IsFloating(element) ? FieldType::kFloat : FieldType::kInt64;
}

void ReadElements(const Tensor& tensor, std::size_t first, std::span<Value> values) {
  if (tensor.element == Element::kString) {
    for (Value& value : values) value = tensor.texts[first++];
    return;
  }
  VisitNumeric(tensor.element, [&]<typename T>(T) {
    using Held = std::conditional_t<std::integral<T>, T, double>;
    for (Value& value : values) value = static_cast<Held>(tensor.elements<T>()[first++]);
  });
}

void Softmax(std::span<double> scores) {
  if (scores.empty()) return;
  const double most = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - most);
  for (double& score : scores) score /= total;
}

}  // namespace

Readout::Readout(const ModelOutput& output, const Port& port)
    : top_k_(output.top_k), labels_(output.labels) {
  if (output.postprocess) {
    const std::vector<std::string> names = {"softmax", "sigmoid", "argmax"};
    const auto found = std::ranges::find(names, *output.postprocess);
    if (found == names.end()) {
      throw UsageError(Formatted("there is no postprocess \"{}\"", *output.postprocess),
                       {.help = Suggest(*output.postprocess, names)});
    }
    postprocess_ = static_cast<Postprocess>(1 + (found - names.begin()));
    if (!IsFloating(port.element) ||
        (port.shape.empty() && postprocess_ != Postprocess::kSigmoid)) {
      throw UsageError(
          Formatted("the output \"{}\" has no vector of floats for {}", port.name, *found));
    }
  }
  if ((top_k_ || !labels_.empty()) && postprocess_ != Postprocess::kArgmax) {
    throw UsageError("top_k and labels go with postprocess: argmax");
  }
  if (top_k_.value_or(1) < 1) throw UsageError("top_k must be 1 or more");
  if (!labels_.empty() && port.shape.back() != kAnyLength &&
      port.shape.back() != std::ssize(labels_)) {
    throw UsageError(Formatted("there are {} labels for the {} scores of the output \"{}\"",
                               labels_.size(), port.shape.back(), port.name));
  }
  field_ = {output.field.value_or(port.name), TypeOf(port)};
}

FieldType Readout::TypeOf(const Port& port) const {
  FieldType type{KindOf(port.element)};
  std::size_t depth = port.shape.size();
  if (postprocess_ == Postprocess::kArgmax) {
    type = {.kind = labels_.empty() ? FieldType::kInt64 : FieldType::kString, .nullable = !top_k_};
    if (!top_k_) --depth;
  }
  for (; depth > 0; --depth) type = FieldType::ArrayOf(type);
  return type;
}

void Readout::Read(const Tensor& tensor, std::span<const std::int64_t> shape, std::size_t index,
                   Value& value) const {
  if (shape.empty()) {
    if (postprocess_ == Postprocess::kNone) return ReadElements(tensor, index, {&value, 1});
    Value one;
    ReadVector(tensor, index, 1, one);
    value = one.AsList()[0];
  } else if (shape.size() == 1) {
    ReadVector(tensor, index * shape[0], shape[0], value);
  } else {
    auto& list = value.Mutable<Value::List>();
    list.resize(shape[0]);
    for (std::size_t i = 0; i < list.size(); ++i) {
      Read(tensor, shape.subspan(1), index * list.size() + i, list[i]);
    }
  }
}

void Readout::ReadVector(const Tensor& tensor, std::size_t first, std::size_t count,
                         Value& value) const {
  if (postprocess_ == Postprocess::kNone) {
    auto& list = value.Mutable<Value::List>();
    list.resize(count);
    return ReadElements(tensor, first, list);
  }
  thread_local std::vector<double> scores;
  VisitNumeric(tensor.element, [&]<typename T>(T) {
    scores.assign(tensor.elements<T>() + first, tensor.elements<T>() + first + count);
  });
  if (postprocess_ == Postprocess::kArgmax) return ReadBest(scores, value);
  if (postprocess_ == Postprocess::kSoftmax) Softmax(scores);
  for (double& score : scores) {
    if (postprocess_ == Postprocess::kSigmoid) score = 1 / (1 + std::exp(-score));
    if (tensor.element != Element::kDouble) score = static_cast<float>(score);
  }
  value.Mutable<Value::List>().assign(scores.begin(), scores.end());
}

// Of equal scores the first is the better. NaN is never among the best.
void Readout::ReadBest(std::span<const double> scores, Value& value) const {
  if (!labels_.empty() && labels_.size() != scores.size()) {
    throw UsageError(Formatted("there are {} labels for the {} scores of \"{}\"", labels_.size(),
                               scores.size(), field_.name));
  }
  thread_local std::vector<std::size_t> order;
  order.clear();
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (!std::isnan(scores[i])) order.push_back(i);
  }
  const auto count = std::min(top_k_.value_or(1), std::ssize(order));
  std::ranges::partial_sort(order, order.begin() + count, {},
                            [&](std::size_t i) { return std::pair(-scores[i], i); });
  const auto named = [&](std::size_t i) { return labels_.empty() ? Value(i) : Value(labels_[i]); };
  if (!top_k_) {
    value = count == 0 ? Value() : named(order[0]);
    return;
  }
  auto& list = value.Mutable<Value::List>();
  list.clear();
  for (std::int64_t i = 0; i < count; ++i) list.push_back(named(order[i]));
}

std::vector<std::string> ReadLabels(const std::string& path) {
  const std::string file = storage::ReadFile(path);
  if (!formats::IsUtf8(file))
    throw Error(path + " is not UTF-8 text", {.help = "save it as UTF-8"});
  const auto text = absl::StripTrailingAsciiWhitespace(absl::StripPrefix(file, "\xEF\xBB\xBF"));
  std::vector<std::string> labels = absl::StrSplit(text, '\n');
  for (std::string& label : labels) absl::StripTrailingAsciiWhitespace(&label);
  return labels;
}

}  // namespace joist::ml
