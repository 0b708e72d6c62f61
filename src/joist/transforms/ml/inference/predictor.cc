#include "joist/transforms/ml/inference/predictor.h"

#include <algorithm>
#include <map>

#include "joist/base/format.h"
#include "joist/base/setting_error.h"
#include "joist/base/suggest.h"
#include "joist/formats/datums.h"
#include "joist/transforms/ml/setting_place.h"

namespace joist::ml {
namespace {

constexpr const char* kUnbatchedHelp = "if its first axis does not count rows, set batched: false";

std::size_t FindPort(std::span<const Port> ports, const std::optional<std::string>& name,
                     const char* kind) {
  if (!name && ports.size() == 1) return 0;
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (port.name == name) return names.size();
    names.push_back(port.name);
  }
  throw UsageError(name
                       ? Formatted("the model has no {} \"{}\"", kind, *name)
                       : Formatted("the model has {} {}s, so a name is needed", ports.size(), kind),
                   {.help = Suggest(name.value_or(""), names)});
}

// Adds one row's tensor to a batch of others of its shape.
void Append(const Tensor& row, Tensor& batch) {
  batch.bytes.insert(batch.bytes.end(), row.bytes.begin(), row.bytes.end());
  batch.texts.insert(batch.texts.end(), row.texts.begin(), row.texts.end());
}

// Fills a batch up with copies of its rows, whose results are not used.
template <typename T>
void Pad(std::vector<T>& elements, std::size_t rows, std::size_t wanted) {
  const std::size_t filled = elements.size();
  elements.resize(filled / rows * wanted);
  for (std::size_t i = filled; i < elements.size(); ++i) elements[i] = elements[i - filled];
}

}  // namespace

Predictor::Predictor(const InferenceSettings& settings, const Signature& signature, Schema input)
    : batched_(settings.batched), input_(input), output_(input) {
  if (!batched_) fixed_batch_ = 1;
  std::map<std::size_t, std::size_t> setting_of;
  for (std::size_t i = 0; i < settings.inputs.size(); ++i) {
    InSetting({"inputs", std::to_string(i)}, [&] {
      const std::size_t port = FindPort(signature.inputs, settings.inputs[i].name, "input");
      if (!setting_of.emplace(port, i).second) throw UsageError("an input is listed twice");
    });
  }
  for (std::size_t port = 0; port < signature.inputs.size(); ++port) {
    if (const auto listed = setting_of.find(port); listed != setting_of.end()) {
      InSetting({"inputs", std::to_string(listed->second)},
                [&] { BindInput(settings.inputs[listed->second], signature.inputs[port]); });
    } else {
      BindInput({}, signature.inputs[port]);
    }
  }
  if (std::ranges::none_of(inputs_, [](const Input& bound) { return bound.feed != nullptr; })) {
    throw UsageError("no input of the model is made from the rows");
  }
  if (inputs_.size() > 1 || fixed_batch_) vector_.reset();

  for (std::size_t i = 0; i < settings.outputs.size(); ++i) {
    const ModelOutput& output = settings.outputs[i];
    InSetting({"outputs", std::to_string(i)}, [&] {
      BindOutput(output, signature.outputs[FindPort(signature.outputs, output.name, "output")]);
    });
  }
  if (settings.outputs.empty()) {
    for (const Port& port : signature.outputs) BindOutput({}, port);
  }
}

void Predictor::BindInput(const ModelInput& input, Port port) {
  if (port.element == Element::kUnsupported) {
    throw UsageError(
        Formatted("the input \"{}\" is not a tensor of a type that Joist makes", port.name));
  }
  if (!input.value.empty()) return inputs_.push_back({.start = MakeConstant(input, port)});
  if (batched_) {
    if (port.shape.empty()) {
      throw UsageError(Formatted("the input \"{}\" declares no axis", port.name),
                       {.help = "give it a constant value, or set batched: false"});
    }
    if (port.shape[0] > 0) {
      if (std::cmp_not_equal(fixed_batch_.value_or(port.shape[0]), port.shape[0])) {
        throw UsageError(Formatted("the input \"{}\" is {}, and another takes batches of {}",
                                   port.name, ToString(port.shape), *fixed_batch_),
                         {.help = kUnbatchedHelp});
      }
      fixed_batch_ = port.shape[0];
    }
    port.shape.erase(port.shape.begin());
  }
  inputs_.push_back({MakeFeed(input, port, input_), {.element = port.element}});

  const bool as_it_is =
      input.fields.empty() && !input.scale && input.mean.empty() && input.std.empty();
  if (as_it_is && port.element == Element::kFloat && port.shape.size() == 1 && port.shape[0] > 0) {
    const std::size_t field = input_.IndexOf(input.field.value_or(port.name));
    if (input_[field].type.kind == FieldType::kArray) vector_ = {field, port.shape[0]};
  }
}

void Predictor::BindOutput(const ModelOutput& output, Port port) {
  if (port.element == Element::kUnsupported) {
    throw UsageError(
        Formatted("the output \"{}\" is not a tensor of a type that Joist reads", port.name),
        {.help = "list the others under outputs; from scikit-learn, export with zipmap off"});
  }
  const std::size_t rank = port.shape.size();
  if (batched_) {
    if (rank == 0 || (port.shape[0] != kAnyLength &&
                      std::cmp_not_equal(port.shape[0], fixed_batch_.value_or(0)))) {
      throw UsageError(Formatted("the output \"{}\" is {}, which has no axis for the rows",
                                 port.name, ToString(port.shape)),
                       {.help = kUnbatchedHelp});
    }
    port.shape.erase(port.shape.begin());
  }
  const std::size_t result = std::ranges::find(wanted_, port.name) - wanted_.begin();
  if (result == wanted_.size()) wanted_.push_back(port.name);
  outputs_.push_back({Readout(output, port), result, rank});
  output_ = WithField(output_, outputs_.back().readout.field());
}

std::vector<Tensor> Predictor::EmptyInputs() const {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs_.size());
  for (const Input& input : inputs_) tensors.push_back(input.start);
  return tensors;
}

void Predictor::Predict(const OnnxModel& model, std::span<PooledRow> rows) const {
  std::map<std::vector<Shape>, Call> calls;
  std::vector<Tensor> tensors = EmptyInputs();
  std::vector<Shape> shapes(inputs_.size());
  for (PooledRow& pooled : rows) {
    for (std::size_t i = 0; i < inputs_.size() && !pooled.fault; ++i) {
      if (!inputs_[i].feed) continue;
      tensors[i].bytes.clear();
      tensors[i].texts.clear();
      if (auto fed = inputs_[i].feed(pooled.row, tensors[i]); !fed) pooled.fault = fed.error();
      shapes[i] = tensors[i].shape;
    }
    if (pooled.fault) continue;
    Call& call = calls[shapes];
    call.rows.push_back(&pooled);
    if (call.inputs.empty()) {
      call.inputs = std::exchange(tensors, EmptyInputs());
      continue;
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].feed) Append(tensors[i], call.inputs[i]);
    }
  }
  for (auto& [unused, call] : calls) Run(model, call);
}

bool Predictor::Predict(const OnnxModel& model, const ColumnBatch& batch,
                        std::vector<std::vector<Value>>& results) const {
  if (!vector_) return false;
  const auto [field, length] = *vector_;
  const FieldType& type = input_[field].type;
  Tensor tensor{.element = Element::kFloat, .shape = {std::ssize(batch.rows), length}};
  float* out = tensor.Extend<float>(ElementCount(tensor.shape));
  for (const auto row : batch.rows) {
    const Datum list = batch.columns[field][row];
    if (list.kind != Datum::kList && list.kind != Datum::kHeld) return false;
    const formats::Parts items(list, type);
    if (std::cmp_not_equal(items.size(), length)) return false;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Datum item = items[i];
      if (item.kind != Datum::kFloat) return false;
      *out++ = static_cast<float>(item.number());
    }
  }

  const auto tensors = model.Run({&tensor, 1}, wanted_);
  if (!tensors) return false;
  results.resize(outputs_.size());
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Tensor& result = (*tensors)[outputs_[i].result];
    CheckResult(outputs_[i], result, batch.rows.size());
    results[i].resize(ColumnBatch::kCapacity);
    for (std::size_t index = 0; const auto row : batch.rows) {
      outputs_[i].readout.Read(result, std::span(result.shape).subspan(1), index++,
                               results[i][row]);
    }
  }
  return true;
}

void Predictor::Run(const OnnxModel& model, Call& call) const {
  const std::size_t count = call.rows.size();
  const std::size_t padded = fixed_batch_.value_or(count);
  for (std::size_t i = 0; i < inputs_.size() && batched_; ++i) {
    if (!inputs_[i].feed) continue;
    Tensor& tensor = call.inputs[i];
    Pad(tensor.bytes, count, padded);
    Pad(tensor.texts, count, padded);
    tensor.shape.insert(tensor.shape.begin(), static_cast<std::int64_t>(padded));
  }

  const auto results = model.Run(call.inputs, wanted_);
  if (!results) {
    // One row may be to blame, as with a token that is not in the model's table.
    if (count == 1) call.rows[0]->fault = results.error();
    for (std::size_t i = 0; i < count && count > 1; ++i) Predict(model, {call.rows[i], 1});
    return;
  }
  for (PooledRow* pooled : call.rows) pooled->row.Reuse(output_);
  std::size_t field = input_.size();
  for (const Output& output : outputs_) {
    const Tensor& result = (*results)[output.result];
    CheckResult(output, result, padded);
    const auto shape = std::span(result.shape).subspan(batched_ ? 1 : 0);
    for (std::size_t i = 0; i < count; ++i) {
      output.readout.Read(result, shape, i, call.rows[i]->row[field]);
    }
    ++field;
  }
}

void Predictor::CheckResult(const Output& output, const Tensor& result, std::size_t rows) const {
  const std::string& name = wanted_[output.result];
  if (result.shape.size() != output.rank) {
    throw UsageError(Formatted("the output \"{}\" came as {}, and the model declares {} axes", name,
                               ToString(result.shape), output.rank),
                     {.help = "export the model with the shapes of its outputs"});
  }
  if (batched_ && std::cmp_not_equal(result.shape[0], rows)) {
    throw UsageError(Formatted("the output \"{}\" came as {} for a batch of {}", name,
                               ToString(result.shape), rows),
                     {.help = kUnbatchedHelp});
  }
}

}  // namespace joist::ml
