#include "joist/formats/json_decoder.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "joist/base/format.h"
#include "joist/formats/json.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

[[noreturn]] void ThrowMisfit(std::string_view token) {
  if (token == "{") throw JsonMisfit("an object");
  if (token == "[") throw JsonMisfit("an array");
  throw JsonMisfit(Excerpt(token));
}

bool EndsInDigit(std::string_view token) {
  return !token.empty() && token.back() >= '0' && token.back() <= '9';
}

bool IsNumber(std::string_view token) {
  double ignored = 0;
  const char* const end = token.data() + token.size();
  return EndsInDigit(token) && std::from_chars(token.data(), end, ignored).ptr == end;
}

void DecodeString(std::string_view text, std::string_view token, const FieldType& type,
                  Value& out) {
  if (type.kind == FieldType::kString) {
    Overwrite(out.Mutable<std::string>(), text);
  } else if (IsFloating(type.kind) && IsNonFinite(text)) {
    out = *ParseDouble(text);
  } else if (type.kind != FieldType::kBytes ||
             !absl::Base64Unescape(text, &out.Mutable<std::string>())) {
    ThrowMisfit(token);
  }
}

void DecodeNumber(std::string_view token, const FieldType& type, Value& out) {
  const std::optional<double> real = ParseDouble(token);
  auto whole = ParseNumber<std::int64_t>(token);
  if (!whole && real) whole = ExactInteger(*real);
  if (IsFloating(type.kind) && real) {
    out.Mutable<double>() = *real;
  } else if (whole && Fits(*whole, type.kind)) {
    out.Mutable<std::int64_t>() = *whole;
  } else {
    ThrowMisfit(token);
  }
}

void DecodeArray(simdjson::ondemand::array json, const FieldType& type, bool lossy, Value& out) {
  auto& list = out.Mutable<Value::List>();
  std::size_t count = 0;
  for (JsonValue item : json) {
    if (count == list.size()) list.emplace_back();
    DecodeJson(item, type.children[0], lossy, list[count++]);
  }
  list.resize(count);
}

void DecodeMap(simdjson::ondemand::object json, const FieldType& type, bool lossy, Value& out) {
  auto& map = out.Mutable<Value::Map>();
  map.clear();
  const FieldType& key_type = type.children[0];
  for (simdjson::ondemand::field member : json) {
    auto& [key, value] = map.emplace_back();
    const std::string_view name = member.unescaped_key();
    if (IsStringOrBytes(key_type.kind)) {
      DecodeString(name, name, key_type, key);
    } else if (!ParseText(name, {"", key_type}, key)) {
      ThrowMisfit(name);
    }
    DecodeJson(member.value(), type.children[1], lossy, value);
  }
}

void DecodeRow(simdjson::ondemand::object json, Schema schema, bool lossy, Value& out) {
  Row& row = out.Mutable<Row>();
  row.Reuse(schema);
  for (std::size_t i = 0; i < row.size(); ++i) row[i].Mutable<std::monostate>();
  std::size_t next = 0;
  for (simdjson::ondemand::field member : json) {
    const std::string_view name = member.unescaped_key();
    const auto index = next < schema.size() && schema[next].name == name ? next : schema.Find(name);
    if (index) {
      DecodeJson(member.value(), schema[*index].type, lossy, row[*index]);
      next = *index + 1;
    } else if (!lossy) {
      throw JsonMisfit(Formatted("an object with the key {:?}", Excerpt(name)));
    }
  }
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i].is_null() && !schema[i].type.nullable) {
      throw JsonMisfit(Formatted("an object without \"{}\"", schema[i].name));
    }
  }
}

}  // namespace

void DecodeJsonLiteral(std::string_view token, const FieldType& type, Value& out) {
  if (const auto real =
          IsFloating(type.kind) && EndsInDigit(token) ? ParseDouble(token) : std::nullopt) {
    out.Mutable<double>() = *real;
    return;
  }
  // NaN is how a missing value leaves pandas.
  if (token == "null" || (token == "NaN" && !IsFloating(type.kind))) {
    if (!type.nullable) ThrowMisfit(token);
    out.Mutable<std::monostate>();
    return;
  }
  const bool boolean = token == "true" || token == "false";
  if (!boolean && !IsNumber(token) && !IsNonFinite(token)) {
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
  if (type.kind == FieldType::kString) {
    Overwrite(out.Mutable<std::string>(), token);
  } else if (boolean && type.kind == FieldType::kBool) {
    out = token == "true";
  } else {
    DecodeNumber(token, type, out);
  }
}

void DecodeJson(JsonValue json, const FieldType& type, bool lossy, Value& out) {
  const std::string_view token = Trim(json.raw_json_token());
  const bool is_object = token == "{";
  if (token.starts_with('"')) {
    DecodeString(json.get_string(), token, type, out);
  } else if (!is_object && token != "[") {
    DecodeJsonLiteral(token, type, out);
  } else if (type.kind == FieldType::kString) {
    Overwrite(out.Mutable<std::string>(), Trim(json.raw_json()));
  } else if (type.kind == FieldType::kArray && !is_object) {
    DecodeArray(json.get_array(), type, lossy, out);
  } else if (type.kind == FieldType::kMap && is_object) {
    DecodeMap(json.get_object(), type, lossy, out);
  } else if (type.kind == FieldType::kRow && is_object) {
    DecodeRow(json.get_object(), type.schema, lossy, out);
  } else {
    ThrowMisfit(token);
  }
}

void DecodeJsonText(std::string_view text, const FieldType& type, bool lossy, Value& out) {
  // Within an array, a scalar is a value like any other.
  std::string padded = Formatted("[{}]", text);
  const std::size_t size = padded.size();
  padded.append(simdjson::SIMDJSON_PADDING, ' ');
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(padded.data(), size, padded.size());
  int count = 0;
  for (JsonValue item : document.get_array()) {
    DecodeJson(item, type, lossy, out);
    ++count;
  }
  if (count != 1 || !document.at_end()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
}

Rejection JsonRejection(simdjson::error_code error, std::string_view text) {
  if (!simdjson::validate_utf8(text)) {
    return Reject(kBadEncoding, std::string(kNotUtf8)).error();
  }
  if (error == simdjson::STRING_ERROR && AsciiLower(text).contains("\\ud")) {
    return Reject(kBadEncoding, "a \\u escape holds half of a surrogate pair").error();
  }
  text = Trim(text);
  std::string_view why = "its commas, colons, quotes or brackets are wrong";
  if (!text.starts_with('{')) {
    why = "it does not begin with {";
  } else if (text.ends_with("},")) {
    why = "a comma follows the object";
  } else if (!text.ends_with('}')) {
    why = "it does not end with }";
  } else if (Trim(text.substr(0, text.size() - 1)).ends_with(',')) {
    why = "a comma follows its last value";
  } else if (error == simdjson::TRAILING_CONTENT) {
    why = "more follows the object";
  } else if (error == simdjson::STRING_ERROR || error == simdjson::UNESCAPED_CHARS) {
    why = "a string holds a bad escape or a bare control character";
  }
  return Reject(kMalformed, Formatted("the line is not one JSON object: {}", why)).error();
}

OrRejection<Value> ParseJson(std::string_view text, const FieldType& type) {
  try {
    Value value;
    DecodeJsonText(text, type, /*lossy=*/false, value);
    return value;
  } catch (const JsonMisfit& misfit) {
    return Reject(kWrongType,
                  Formatted("{} does not fit the type {}", misfit.shown, type.ToString()));
  } catch (const simdjson::simdjson_error& error) {
    return Reject(kMalformed, error.what());
  }
}

}  // namespace joist::formats
