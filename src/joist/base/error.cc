#include "joist/base/error.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "joist/base/format.h"

namespace joist {

Error::Error(std::string message, Details details)
    : message_(std::move(message)), details_(std::move(details)), text_(message_) {
  const auto add = [this](std::string_view label, std::string_view value) {
    if (!value.empty()) text_ += Formatted("\n  {:<6} {}", label, value);
  };
  add("at:", details_.at);
  add("cause:", details_.cause);
  add("input:", details_.element);
  add("help:", details_.help);
}

Error SystemError(std::string_view action, std::string_view path, int errno_value) {
  Error::Details details{.cause = std::generic_category().message(errno_value)};
  if (errno_value == ENOSPC || errno_value == EDQUOT) {
    details.help = "free some space, then run the same command again";
  }
  return Error(Formatted("cannot {} {}", action, path), std::move(details));
}

}  // namespace joist
