#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace joist::storage::http {

// How Joist names itself in User-Agent, and how X-Robots-Tag can address it.
inline constexpr std::string_view kAgentName = "joist";

// The wait that a Retry-After header asks for, in seconds or until a date; nullopt when it is
// neither. A date is counted from the response's Date header, if readable, since clocks differ.
std::optional<std::chrono::seconds> ParseRetryAfter(const std::string& value,
                                                    const std::string& date);

// Whether one X-Robots-Tag header keeps all agents, or this one, from using an image.
bool RobotsTagForbids(std::string_view value);

}  // namespace joist::storage::http
