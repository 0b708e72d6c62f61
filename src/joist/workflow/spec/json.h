#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace joist::workflow {

// Keeps keys sorted, so equal values have equal text.
using Json = nlohmann::json;

// On one line, or indented. Bytes that are not UTF-8 become U+FFFD.
std::string JsonText(const Json& json, bool indent = false);

// Nullopt for text that is not JSON, or nests over 100 deep.
std::optional<Json> ParseJson(std::string_view text);

// What lies under these keys, one within the other. Null when one is missing.
[[gnu::no_dangling]] const Json& At(const Json& json, std::string_view key);
template <typename... Keys>
[[gnu::no_dangling]] const Json& At(const Json& json, std::string_view key, std::string_view next,
                                    const Keys&... rest) {
  return At(At(json, key), next, rest...);
}

// A string as it is, nothing for null, a number without an exponent, and else JSON.
std::string Text(const Json& json);

}  // namespace joist::workflow
