#include "joist/formats/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/json.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

constexpr double kLargestSureInteger = 0x1p53 - 1;
constexpr std::array kGaps = {"na", "n/a", "#n/a", "<na>", "null", "none"};

// What R, databases, spreadsheets and people write where there is no value.
bool IsGap(std::string_view text) {
  return text.empty() || (text.size() <= 4 && std::ranges::contains(kGaps, AsciiLower(text)));
}

std::optional<Value> Parsed(std::string_view text, const FieldType& type) {
  if (IsNested(type.kind)) {
    auto parsed = ParseJson(text, type);
    return parsed ? std::optional(std::move(*parsed)) : std::nullopt;
  }
  if (type.kind == FieldType::kBool) {
    const std::string lower = AsciiLower(text);
    if (lower == "true" || lower == "1") return true;
    if (lower == "false" || lower == "0") return false;
    return std::nullopt;
  }
  if (text.starts_with('+')) text.remove_prefix(1);
  if (IsFloating(type.kind)) return ParseDouble(text);
  // Spreadsheets and pandas write 12 as 12.0.
  if (text.ends_with(".0")) text.remove_suffix(2);
  const auto integer = ParseNumber<std::int64_t>(text);
  return integer && Fits(*integer, type.kind) ? std::optional<Value>(*integer) : std::nullopt;
}

bool ConvertValue(Value& value, const FieldType& from, const FieldType& to, bool lossy);

bool ConvertRow(Value& value, const FieldType& from, const FieldType& to, bool lossy) {
  Row& source = value.Mutable<Row>();
  Row target(to.schema);
  for (std::size_t i = 0; i < from.schema.size(); ++i) {
    if (const auto index = to.schema.Find(from.schema[i].name)) {
      target[*index] = source[i];
      if (!ConvertValue(target[*index], from.schema[i].type, to.schema[*index].type, lossy)) {
        return false;
      }
    } else if (!lossy && !source[i].is_null()) {
      return false;
    }
  }
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (target[i].is_null() && !to.schema[i].type.nullable) return false;
  }
  source = std::move(target);
  return true;
}

bool ConvertNested(Value& value, const FieldType& from, const FieldType& to, bool lossy) {
  if (from.kind != to.kind) return false;
  if (to.kind == FieldType::kRow) return ConvertRow(value, from, to, lossy);
  const auto child = [&](Value& part, std::size_t index) {
    return ConvertValue(part, from.children[index], to.children[index], lossy);
  };
  if (to.kind == FieldType::kArray) {
    return std::ranges::all_of(value.Mutable<Value::List>(),
                               [&](Value& item) { return child(item, 0); });
  }
  return std::ranges::all_of(value.Mutable<Value::Map>(), [&](auto& entry) {
    return child(entry.first, 0) && child(entry.second, 1);
  });
}

bool ConvertToText(Value& value, const FieldType& from, const FieldType& to) {
  if (IsStringOrBytes(from.kind)) {
    return from.kind == FieldType::kString || to.kind == FieldType::kBytes ||
           IsUtf8(value.AsString());
  }
  std::string text;
  // pandas turns a column of integers with gaps into floats and NaNs.
  if (IsFloating(from.kind) && std::isnan(value.AsDouble()) && to.nullable) {
    value = {};
    return true;
  }
  if (const auto whole = IsFloating(from.kind) ? ExactInteger(value.AsDouble()) : std::nullopt) {
    AppendNumber(*whole, text);
  } else {
    AppendText(value, from, text);
  }
  value = std::move(text);
  return true;
}

bool ConvertNumber(Value& value, const FieldType& from, const FieldType& to) {
  if (from.kind == FieldType::kBool || IsNested(from.kind)) return from.kind == to.kind;
  if (IsFloating(from.kind) && IsFloating(to.kind)) return true;
  const auto whole = IsFloating(from.kind) ? ExactInteger(value.AsDouble()) : value.AsInt();
  if (!whole) return false;
  if (IsFloating(to.kind)) {
    if (!ExactInteger(static_cast<double>(*whole))) return false;
    value = static_cast<double>(*whole);
  } else if (to.kind == FieldType::kBool && (*whole == 0 || *whole == 1)) {
    value = *whole == 1;
  } else if (Fits(*whole, to.kind)) {
    value = *whole;
  } else {
    return false;
  }
  return true;
}

bool ConvertValue(Value& value, const FieldType& from, const FieldType& to, bool lossy) {
  if (value.is_null()) return to.nullable;
  if (!from.logical.empty() && !to.logical.empty() && from.logical != to.logical) return false;
  if (IsStringOrBytes(to.kind)) return ConvertToText(value, from, to);
  if (IsStringOrBytes(from.kind)) return ParseText(value.AsString(), {"", to}, value).has_value();
  if (IsNested(to.kind)) return ConvertNested(value, from, to, lossy);
  return ConvertNumber(value, from, to);
}

}  // namespace

std::optional<std::int64_t> ExactInteger(double value) {
  if (!(std::abs(value) <= kLargestSureInteger) || std::trunc(value) != value) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::optional<double> ParseDouble(std::string_view text) {
  const auto value = ParseNumber<double>(text);
  const bool rounded = value && std::abs(*value) > kLargestSureInteger &&
                       text.find_first_not_of("-0123456789") == std::string_view::npos &&
                       Formatted("{:.0f}", *value) != text;
  return rounded ? std::nullopt : value;
}

OrRejection<void> ParseText(std::string_view text, const Field& field, Value& value) {
  const FieldType& type = field.type;
  if (type.kind == FieldType::kInt64) {
    if (const auto integer = ParseNumber<std::int64_t>(text)) {
      value.Mutable<std::int64_t>() = *integer;
      return {};
    }
  } else if (IsFloating(type.kind)) {
    if (const auto real = ParseDouble(text)) {
      value.Mutable<double>() = *real;
      return {};
    }
  }
  text = Trim(text);
  std::optional<Value> parsed = IsGap(text) && type.nullable ? Value() : Parsed(text, type);
  if (!parsed) return RejectValue(Formatted("{:?}", Excerpt(text)), field);
  value = std::move(*parsed);
  return {};
}

OrRejection<void> Convert(Value& value, const FieldType& from, const Field& to, bool lossy) {
  if (ConvertValue(value, from, to.type, lossy)) return {};
  if (value.is_null()) return RejectValue("null", to);
  if (from.kind == FieldType::kBytes && to.type.kind == FieldType::kString) {
    return Reject(kBadEncoding, Formatted("\"{}\" is not valid UTF-8", to.name));
  }
  // A nested value may be partly converted by now, so that neither type describes it.
  if (IsNested(from.kind)) return RejectValue("a value of type " + from.ToString(), to);
  std::string shown;
  AppendJson(value, from, shown);
  return RejectValue(Excerpt(shown), to);
}

std::unexpected<Rejection> RejectValue(std::string_view shown, const Field& field) {
  return Reject(kWrongType, Formatted("\"{}\" holds {}, which does not fit its type {}", field.name,
                                      shown, field.type.ToString()));
}

void ThrowMisfit(const Value& value, std::string_view field) {
  std::string shown = "null";
  if (const auto* text = std::get_if<std::string>(&value.variant())) {
    shown = Formatted("{:?}", Excerpt(*text));
  } else if (const auto* integer = std::get_if<std::int64_t>(&value.variant())) {
    shown = std::to_string(*integer);
  } else if (!value.is_null()) {
    shown = "this value";
  }
  throw Error(Formatted("cannot write {} to the field \"{}\"", shown, field),
              {.cause = "the field's type does not allow it"});
}

void CheckSchema(const Row& row, Schema schema) {
  if (row.schema() == schema) return;
  throw Error(Formatted("cannot write a row of {} to a file of {}", row.schema().ToString(),
                        schema.ToString()));
}

}  // namespace joist::formats
