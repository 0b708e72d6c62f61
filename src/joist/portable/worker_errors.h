#pragma once

// A bundle's failure reaches the launcher as text, somewhere within the runner's own account.

#include <exception>
#include <string>
#include <string_view>

namespace joist::portable {

// The text for the runner: readable, and marked so that it can be found again.
std::string QuoteForRunner(const std::exception& error);

// If a runner's message holds such a text, throws the Error or UsageError that it was made from.
void ThrowIfQuotesWorker(std::string_view message);

}  // namespace joist::portable
