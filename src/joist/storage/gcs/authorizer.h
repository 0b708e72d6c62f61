#pragma once

#include <memory>
#include <string>

#include "joist/storage/rest_client.h"

namespace joist::storage::gcs {

// Turns credentials into a header. Google's client finds them, and keeps their token fresh.
// Thread-safe.
class Authorizer {
 public:
  // Throws UsageError for a token that no header can hold.
  Authorizer(Credentials credentials, Retries retries);
  ~Authorizer();

  // "Authorization: Bearer ...", or empty for no credentials. Throws BucketError (kDenied).
  std::string Header();
  // The same, but empty on a machine that has no default credentials. Only Header() looks again.
  std::string HeaderIfAny();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist::storage::gcs
