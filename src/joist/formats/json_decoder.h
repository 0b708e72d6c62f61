#pragma once

// JSON values to typed ones, on simdjson. For the JSON reader only.

#include <simdjson.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "joist/formats/convert.h"
#include "joist/formats/text.h"

namespace joist::formats {

using JsonValue = simdjson::ondemand::value;
using JsonType = simdjson::ondemand::json_type;

// Thrown for a value that is sound JSON but does not fit its type.
struct JsonMisfit : std::exception {
  explicit JsonMisfit(std::string text) : shown(std::move(text)) {}
  std::string shown;
};

// Whether a token is one that Python writes for a float that JSON cannot spell.
inline bool IsNonFinite(std::string_view token) {
  return token == "NaN" || token == "Infinity" || token == "-Infinity";
}

// Throws JsonMisfit or simdjson_error. With `lossy`, keys that nested rows lack are skipped.
void DecodeJson(JsonValue json, const FieldType& type, bool lossy, Value& out);

// The same for a number, true, false or null.
void DecodeJsonLiteral(std::string_view token, const FieldType& type, Value& out);

// Decodes text that holds one value, and leaves any other parser undisturbed.
void DecodeJsonText(std::string_view text, const FieldType& type, bool lossy, Value& out);

Rejection JsonRejection(simdjson::error_code error, std::string_view text);

}  // namespace joist::formats
