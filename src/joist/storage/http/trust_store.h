#pragma once

#include <openssl/x509_vfy.h>

#include <memory>
#include <string>

namespace joist::storage::http {

// The certificate authorities that HTTPS trusts: those in CURL_CA_BUNDLE or SSL_CERT_FILE and in
// SSL_CERT_DIR, or else the system's. One of the two may be null.
struct Authorities {
  const char* file;
  const char* folder;
};
Authorities TrustedAuthorities();

// Those authorities, in memory. Not thread-safe.
//
// Loading them takes tens of milliseconds, so it happens once, on first use. libcurl's own cache
// would load them for every connection whenever a folder is named.
class TrustStore {
 public:
  // Makes an OpenSSL context verify against these authorities. False when they cannot be loaded.
  bool AttachTo(SSL_CTX* context);
  // Why they cannot be loaded.
  const std::string& failure() const { return failure_; }

 private:
  void Load();

  std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_{nullptr, X509_STORE_free};
  std::string failure_;
};

}  // namespace joist::storage::http
