#include "joist/workflow/spec/json.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace joist::workflow {
namespace {

bool IsWithin(const Json& json, int levels) {
  if (!json.is_structured()) return true;
  return levels > 0 &&
         std::ranges::all_of(json, [&](const Json& item) { return IsWithin(item, levels - 1); });
}

}  // namespace

std::string JsonText(const Json& json, bool indent) {
  return json.dump(indent ? 2 : -1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Json> ParseJson(std::string_view text) {
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded() || !IsWithin(json, 100)) return std::nullopt;
  return std::optional<Json>(std::in_place, std::move(json));
}

const Json& At(const Json& json, std::string_view key) {
  static const Json kNull;
  const auto found = json.find(key);
  return found == json.end() ? kNull : *found;
}

std::string Text(const Json& json) {
  if (json.is_string()) return json;
  if (json.is_null()) return "";
  if (!json.is_number_float()) return JsonText(json);
  std::array<char, 400> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), json.get<double>(), std::chars_format::fixed);
  return {digits.begin(), written.ptr};
}

}  // namespace joist::workflow
