#pragma once

#include <absl/strings/numbers.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "joist/model/struct_schema.h"

namespace joist::components {

// One line of an ingested dataset.
struct CaptionRow {
  std::optional<std::int64_t> image_id;
  std::int64_t id = 0;
  std::optional<std::string> caption;
  std::optional<std::string> image_url;
  std::optional<std::string> image_name;
  std::optional<std::string> image_license;
};
JOIST_SCHEMA(CaptionRow, image_id, id, caption, image_url, image_name, image_license);

// A sample's id is an Avro int. Text that would not read back the same, such as "007", is none.
inline std::optional<std::int32_t> ParseId(std::string_view text) {
  std::int32_t id = 0;
  if (text.ends_with(".0")) text.remove_suffix(2);  // As spreadsheets and pandas write it.
  return absl::SimpleAtoi(text, &id) && std::to_string(id) == text ? std::optional(id)
                                                                   : std::nullopt;
}

inline std::optional<std::string> TextOf(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(value.AsString());
}

}  // namespace joist::components
