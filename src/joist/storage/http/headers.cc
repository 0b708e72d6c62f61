#include "joist/storage/http/headers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <ctime>
#include <limits>

namespace joist::storage::http {
namespace {

using std::string_view_literals::operator""sv;

// "none" is short for "noindex, nofollow".
constexpr std::array kForbidding = {"noai"sv, "noimageai"sv, "noindex"sv, "noimageindex"sv,
                                    "none"sv};
// Before a colon, any other word names an agent.
constexpr std::array kTakingAValue = {"max-image-preview"sv, "max-snippet"sv, "max-video-preview"sv,
                                      "unavailable_after"sv};

}  // namespace

std::optional<std::chrono::seconds> ParseRetryAfter(const std::string& value,
                                                    const std::string& date) {
  if (!value.empty() && std::ranges::all_of(value, absl::ascii_isdigit)) {
    auto seconds = std::numeric_limits<std::int32_t>::max();  // Stays when the number overflows.
    std::from_chars(value.data(), value.data() + value.size(), seconds);
    return std::chrono::seconds(seconds);
  }
  const std::time_t until = curl_getdate(value.c_str(), nullptr);
  if (until < 0) return std::nullopt;
  const std::time_t sent = curl_getdate(date.c_str(), nullptr);
  const std::time_t now = sent < 0 ? std::time(nullptr) : sent;
  return std::chrono::seconds(std::max<std::time_t>(until - now, 0));
}

bool RobotsTagForbids(std::string_view value) {
  const std::string lower = absl::AsciiStrToLower(value);
  bool addresses_us = true;  // An agent's name holds until the next one.
  for (std::string_view rule : absl::StrSplit(lower, ',')) {
    for (auto colon = rule.find(':'); colon != std::string_view::npos; colon = rule.find(':')) {
      const std::string_view name = absl::StripAsciiWhitespace(rule.substr(0, colon));
      // A space before a colon marks the rest of a date.
      const bool is_agent = !std::ranges::contains(kTakingAValue, name) && !name.contains(' ');
      if (is_agent) addresses_us = name == kAgentName || name == "*";
      rule = is_agent ? rule.substr(colon + 1) : "";
    }
    for (const std::string_view word : absl::StrSplit(rule, absl::ByAnyChar(" \t;"))) {
      if (addresses_us && std::ranges::contains(kForbidding, word)) return true;
    }
  }
  return false;
}

}  // namespace joist::storage::http
