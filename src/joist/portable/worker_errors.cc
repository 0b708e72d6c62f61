#include "joist/portable/worker_errors.h"

#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist::portable {
namespace {

constexpr std::string_view kError = "Joist error: ";
constexpr std::string_view kUsageError = "Joist usage error: ";
constexpr std::string_view kEnd = "\n(end of Joist's error)";

// Removes the last line with this label, as Error::what() writes it, and all that follows.
std::string TakeDetail(std::string_view& text, std::string_view label) {
  const std::string start = Formatted("\n  {:<6} ", label);
  const std::size_t at = text.rfind(start);
  if (at == std::string_view::npos) return {};
  return std::string(std::exchange(text, text.substr(0, at)).substr(at + start.size()));
}

}  // namespace

std::string QuoteForRunner(const std::exception& error) {
  const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
  return Formatted("{}{}{}", usage ? kUsageError : kError, error.what(), kEnd);
}

void ThrowIfQuotesWorker(std::string_view message) {
  const std::size_t end = message.find(kEnd);
  if (end == std::string_view::npos) return;
  for (const std::string_view mark : {kUsageError, kError}) {
    const std::size_t start = message.rfind(mark, end);
    if (start == std::string_view::npos) continue;
    std::string_view text = message.substr(0, end).substr(start + mark.size());
    Error::Details details;
    details.help = TakeDetail(text, "help:");
    details.element = TakeDetail(text, "input:");
    details.cause = TakeDetail(text, "cause:");
    details.at = TakeDetail(text, "at:");
    if (mark == kUsageError) throw UsageError(std::string(text), std::move(details));
    throw Error(std::string(text), std::move(details));
  }
}

}  // namespace joist::portable
