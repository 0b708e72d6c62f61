#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace joist {

// Why one record cannot be used. The job goes on without it.
struct Rejection {
  std::string cause;       // A fixed snake_case word that scripts may rely on.
  std::string detail;      // For people.
  bool transient = false;  // Whether trying again later may succeed.

  bool operator==(const Rejection&) const = default;
};

template <typename T>
using OrRejection = std::expected<T, Rejection>;

inline std::unexpected<Rejection> Reject(std::string_view cause, std::string detail) {
  return std::unexpected(Rejection{.cause = std::string(cause), .detail = std::move(detail)});
}

}  // namespace joist
