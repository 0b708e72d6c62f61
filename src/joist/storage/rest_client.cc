#include "joist/storage/rest_client.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/gcs/channel.h"
#include "joist/storage/gcs/replies.h"

namespace joist::storage {

std::string RestReply::Describe() const {
  constexpr std::size_t kMaxShown = 300;
  std::string reason = gcs::ErrorMessageIn(body);
  if (reason.empty()) reason = absl::StripAsciiWhitespace(body).substr(0, kMaxShown);
  std::ranges::replace_if(reason, absl::ascii_iscntrl, ' ');
  return Formatted("HTTP {}{}{}", status, reason.empty() ? "" : ": ", reason);
}

struct RestClient::State : gcs::Channel {
  using Channel::Channel;
};

RestClient::RestClient(const std::string& endpoint, const Credentials& credentials, Retries retries)
    : state_(std::make_unique<State>(endpoint, credentials, retries)) {}

RestClient::~RestClient() = default;

RestReply RestClient::Send(const RestRequest& request) const {
  gcs::Outcome outcome = state_->Send(request);
  if (outcome.failure.empty()) return std::move(outcome.reply);
  throw Error("no reply from " + state_->endpoint(), {.cause = outcome.failure});
}

std::string RestClient::Call(const RestRequest& request, std::string_view action) const {
  gcs::Outcome outcome = state_->Send(request);
  if (outcome.ok()) return std::move(outcome.reply.body);
  throw Error(Formatted("cannot {}", action),
              {.at = state_->endpoint(), .cause = outcome.Describe()});
}

std::string UrlEncode(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const unsigned char c : text) {
    if (absl::ascii_isalnum(c) || std::string_view("-._~").contains(c)) {
      encoded += c;
    } else {
      encoded += {'%', kDigits[c >> 4], kDigits[c & 15]};
    }
  }
  return encoded;
}

}  // namespace joist::storage
