#include "joist/storage/gcs/authorizer.h"

#include <google/cloud/common_options.h>
#include <google/cloud/credentials.h>
// The public wrapper of this call is in a library that is not packaged.
#include <google/cloud/internal/unified_rest_credentials.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "joist/storage/bucket.h"
#include "joist/storage/gcs/backoff.h"
#include "joist/storage/gcs/google_options.h"
#include "joist/storage/http/trust_store.h"

namespace joist::storage::gcs {
namespace {

namespace cloud = google::cloud;

// Off Google's cloud, a lack of credentials looks like a metadata server that is down.
constexpr int kAttemptsForFirstToken = 3;

}  // namespace

cloud::Options GoogleOptions(const Credentials& credentials) {
  cloud::Options options;
  if (const char* file = http::TrustedAuthorities().file) {
    options.set<cloud::CARootsFilePathOption>(file);
  }
  const auto made = [&] {
    switch (credentials.kind) {
      case Credentials::Kind::kDefault:
        return cloud::MakeGoogleDefaultCredentials(options);
      case Credentials::Kind::kKeyFile:
        return cloud::MakeServiceAccountCredentialsFromFile(credentials.value, options);
      case Credentials::Kind::kToken:
        return cloud::MakeAccessTokenCredentials(credentials.value,
                                                 std::chrono::system_clock::time_point::max());
      case Credentials::Kind::kNone:
        return cloud::MakeInsecureCredentials();
    }
    std::unreachable();
  }();
  return options.set<cloud::UnifiedCredentialsOption>(made);
}

struct Authorizer::State {
  Credentials credentials;
  Retries retries;
  std::once_flag looked_up;
  std::shared_ptr<cloud::oauth2_internal::Credentials> source;
  std::atomic<bool> had_token = false;
  std::atomic<bool> found_none = false;
};

Authorizer::Authorizer(Credentials credentials, Retries retries)
    : state_(std::make_unique<State>(std::move(credentials), retries)) {
  if (state_->credentials.kind == Credentials::Kind::kToken &&
      !std::ranges::all_of(state_->credentials.value, [](char c) { return c > ' ' && c <= '~'; })) {
    throw UsageError("the bearer token holds a space, a line break or a character outside ASCII");
  }
}

Authorizer::~Authorizer() = default;

std::string Authorizer::Header() {
  const std::string start = "Authorization: Bearer ";
  State& state = *state_;
  if (state.credentials.kind == Credentials::Kind::kNone) return "";
  if (state.credentials.kind == Credentials::Kind::kToken) return start + state.credentials.value;

  std::call_once(state.looked_up, [&] {
    const cloud::Options options = GoogleOptions(state.credentials);
    state.source =
        cloud::rest_internal::MapCredentials(*options.get<cloud::UnifiedCredentialsOption>());
  });
  Retries retries = state.retries;
  if (!state.had_token) retries.attempts = std::min(retries.attempts, kAttemptsForFirstToken);
  for (Backoff backoff(retries);;) {
    const auto token = state.source->GetToken(std::chrono::system_clock::now());
    if (token) {
      state.had_token = true;
      return start + token->token;
    }
    if (token.status().code() == cloud::StatusCode::kUnavailable && backoff.Pause()) continue;
    throw BucketError(BucketError::Kind::kDenied, "cannot get Google Cloud credentials",
                      {.cause = token.status().message(),
                       .help = "run `gcloud auth application-default login`, or name a key file "
                               "in GOOGLE_APPLICATION_CREDENTIALS"});
  }
}

std::string Authorizer::HeaderIfAny() {
  State& state = *state_;
  if (state.credentials.kind != Credentials::Kind::kDefault || state.had_token) return Header();
  if (state.found_none) return "";
  try {
    return Header();
  } catch (const BucketError&) {
    state.found_none = true;
    return "";
  }
}

}  // namespace joist::storage::gcs
