#include "joist/transforms/ml/inference/feed.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "joist/base/format.h"
#include "joist/formats/convert.h"
#include "joist/transforms/ml/values.h"

namespace joist::ml {
namespace {

// The shape under which data goes into a port, if it fits. Data may gain leading axes of
// length 1, and a flat list takes the port's shape if its length leaves only one way.
bool Fit(Shape& shape, const Shape& port) {
  if (shape.size() == port.size()) {
    return std::ranges::equal(shape, port, [](auto given, auto wanted) {
      return wanted == kAnyLength || given == wanted;
    });
  }
  const auto open = std::ranges::count(port, kAnyLength);
  if (shape.size() < port.size() && (port[0] == 1 || (port[0] == kAnyLength && open > 1))) {
    Shape wrapped = shape;
    wrapped.insert(wrapped.begin(), 1);
    if (Fit(wrapped, port)) {
      shape = std::move(wrapped);
      return true;
    }
  }
  const std::int64_t count = ElementCount(shape);
  const std::int64_t fixed = std::abs(ElementCount(port));
  if (shape.size() > 1 || open > 1 || fixed == 0) return false;
  if (open == 0 ? count != fixed : count % fixed != 0) return false;
  shape = port;
  std::ranges::replace(shape, kAnyLength, count / fixed);
  return true;
}

template <typename T>
bool Holds(double number) {
  return number == std::trunc(number) && number >= std::numeric_limits<T>::min() &&
         number < static_cast<double>(std::numeric_limits<T>::max()) + 1;
}

// Numbers and text, alone or in lists of any depth.
class ValueFeed {
 public:
  ValueFeed(const ModelInput& input, Port port, std::vector<std::size_t> fields)
      : port_(std::move(port)),
        fields_(std::move(fields)),
        joins_(!input.fields.empty()),
        normalizer_(input, port_, port_.shape.empty() ? 1 : port_.shape.back(), 1) {}

  OrRejection<void> operator()(const Row& row, Tensor& tensor) const {
    std::size_t count = 0;
    for (const std::size_t field : fields_) {
      tensor.shape.clear();
      for (const Value* value = &row[field]; IsList(*value); value = value->AsList().data()) {
        tensor.shape.push_back(std::ssize(value->AsList()));
        if (tensor.shape.back() == 0) break;
      }
      if (auto added = Add(row[field], 0, count, tensor); !added) {
        added.error().detail =
            Formatted("the field \"{}\" {}", row.schema()[field].name, added.error().detail);
        return added;
      }
    }
    if (joins_) tensor.shape = {static_cast<std::int64_t>(count)};
    if (!Fit(tensor.shape, port_.shape)) {
      return Reject("wrong_shape",
                    Formatted("the input \"{}\" takes {} from a row, not {}", port_.name,
                              ToString(port_.shape), ToString(tensor.shape)));
    }
    if (normalizer_.channels() > 1 &&
        std::cmp_not_equal(normalizer_.channels(), tensor.shape.back())) {
      return Reject("wrong_shape", Formatted("there are {} values for {} of mean and std",
                                             tensor.shape.back(), normalizer_.channels()));
    }
    return {};
  }

 private:
  OrRejection<void> Add(const Value& value, std::size_t axis, std::size_t& count,
                        Tensor& tensor) const {
    if (value.is_null()) return Reject("missing_value", axis == 0 ? "is null" : "holds a null");
    if (!IsList(value)) return AddElement(value, count++, tensor);
    if (axis >= tensor.shape.size() || std::ssize(value.AsList()) != tensor.shape[axis]) {
      return Reject("wrong_shape", "holds lists of different lengths");
    }
    if (AddFloats(value.AsList(), count, tensor)) return {};
    for (const Value& item : value.AsList()) {
      if (auto added = Add(item, axis + 1, count, tensor); !added) return added;
    }
    return {};
  }

  // The usual case, all at once. False, with nothing added, for any other.
  bool AddFloats(const Value::List& list, std::size_t& count, Tensor& tensor) const {
    const auto is_float = [](const Value& item) {
      return std::holds_alternative<double>(item.variant());
    };
    if (port_.element != Element::kFloat || !std::ranges::all_of(list, is_float)) return false;
    float* out = tensor.Extend<float>(list.size());
    std::size_t channel = count % normalizer_.channels();
    for (const Value& item : list) {
      *out++ = static_cast<float>(normalizer_(item.AsDouble(), channel));
      if (++channel == normalizer_.channels()) channel = 0;
    }
    count += list.size();
    return true;
  }

  OrRejection<void> AddElement(const Value& value, std::size_t index, Tensor& tensor) const {
    if (port_.element == Element::kString) {
      tensor.texts.push_back(value.AsString());
      return {};
    }
    const auto* whole = std::get_if<std::int64_t>(&value.variant());
    const double number = NumberOf(value);
    return VisitNumeric(port_.element, [&]<typename T>(T) -> OrRejection<void> {
      if constexpr (!std::integral<T>) {
        *tensor.Extend<T>(1) = static_cast<T>(normalizer_(number, index % normalizer_.channels()));
      } else if (whole != nullptr && static_cast<T>(*whole) == *whole) {
        *tensor.Extend<T>(1) = static_cast<T>(*whole);
      } else if (whole == nullptr && Holds<T>(number)) {
        *tensor.Extend<T>(1) = static_cast<T>(number);
      } else {
        return Reject("wrong_type",
                      Formatted("holds {}, which the integers of the input \"{}\" cannot",
                                Describe(value), port_.name));
      }
      return {};
    });
  }

  Port port_;
  std::vector<std::size_t> fields_;
  bool joins_;
  Normalizer normalizer_;
};

void CheckField(const Field& field, const Port& port) {
  const FieldType::Kind kind = LeafKind(field.type);
  const bool takes_text = port.element == Element::kString;
  if (!formats::IsNested(kind) && formats::IsStringOrBytes(kind) == takes_text) return;
  throw UsageError(
      Formatted("the input \"{}\" takes {}, and the field \"{}\" is {}", port.name,
                takes_text ? "text" : "numbers", field.name, field.type.ToString()),
      {.help = kind == FieldType::kString
                   ? "FetchImages turns a URL into an image, and MLTransform text into numbers"
                   : ""});
}

}  // namespace

Normalizer::Normalizer(const ModelInput& input, const Port& port, std::int64_t channels,
                       double usual_scale)
    : scale_(input.scale.value_or(IsFloating(port.element) ? usual_scale : 1)),
      mean_(input.mean),
      std_(input.std) {
  if (!IsFloating(port.element) && (input.scale || !mean_.empty() || !std_.empty())) {
    throw UsageError(
        Formatted("the input \"{}\" takes no floats, so no scale, mean or std", port.name));
  }
  if (std::ranges::contains(std_, 0)) throw UsageError("std cannot be 0");
  const std::size_t count = std::max({mean_.size(), std_.size(), std::size_t{1}});
  const auto fill = [&](std::vector<double>& values, const char* name, double usual) {
    const std::size_t wanted = channels == kAnyLength ? count : channels;
    if (values.size() > 1 && values.size() != wanted) {
      throw UsageError(Formatted("{} takes one value or {}, not {}", name, wanted, values.size()));
    }
    const double only = values.empty() ? usual : values[0];
    values.resize(count, only);
  };
  fill(mean_, "mean", 0);
  fill(std_, "std", 1);
}

Feed MakeFeed(const ModelInput& input, const Port& port, Schema schema) {
  if (input.field && !input.fields.empty()) throw UsageError("give field or fields, not both");
  if (!input.field && input.fields.empty() && !schema.Find(port.name)) {
    throw UsageError(Formatted("no field is named for the model's input \"{}\"", port.name),
                     {.cause = "the rows are " + schema.ToString(),
                      .help = Formatted("say inputs: [{{name: {}, field: FIELD}}]", port.name)});
  }
  std::vector<std::size_t> fields;
  fields.reserve(input.fields.size());
  for (const std::string& name : input.fields) fields.push_back(schema.IndexOf(name));
  if (fields.empty()) {
    fields.push_back(schema.IndexOf(input.field.value_or(port.name)));
    if (schema[fields[0]].type.kind == FieldType::kBytes && port.element != Element::kString) {
      return MakeImageFeed(input, port, fields[0]);
    }
  }
  for (const std::size_t field : fields) CheckField(schema[field], port);
  if (input.size || input.resize || input.filter || input.crop_fraction) {
    throw UsageError(
        "size, resize, filter and crop_fraction are for an image, in a field of bytes");
  }
  return ValueFeed(input, port, std::move(fields));
}

Tensor MakeConstant(const ModelInput& input, const Port& port) {
  if (input.field || !input.fields.empty()) throw UsageError("give value or a field, not both");
  const Schema schema({{"value", FieldType::ArrayOf({FieldType::kDouble})}});
  ModelInput from_row = input;
  from_row.field = "value";
  const Row row(schema, {Value::List(input.value.begin(), input.value.end())});
  Tensor tensor{.element = port.element};
  if (const auto fed = MakeFeed(from_row, port, schema)(row, tensor); !fed) {
    throw UsageError("the value does not suit the model", {.cause = fed.error().detail});
  }
  return tensor;
}

}  // namespace joist::ml
