#include "joist/storage/http/trust_store.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <cstdlib>

#include "joist/base/format.h"

namespace joist::storage::http {
namespace {

const char* Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

// OpenSSL's own default lies where it was installed, and lacks what an administrator has added.
const char* SystemBundle() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return X509_get_default_cert_file();
}

}  // namespace

Authorities TrustedAuthorities() {
  const char* folder = Variable("SSL_CERT_DIR");
  const char* file = Variable("CURL_CA_BUNDLE");
  if (file == nullptr) file = Variable("SSL_CERT_FILE");
  if (file == nullptr && folder == nullptr) file = SystemBundle();
  return {.file = file, .folder = folder};
}

bool TrustStore::AttachTo(SSL_CTX* context) {
  if (!store_) Load();
  SSL_CTX_set1_cert_store(context, store_.get());
  return failure_.empty();
}

void TrustStore::Load() {
  const auto [file, folder] = TrustedAuthorities();
  store_.reset(X509_STORE_new());
  X509_STORE_set_flags(store_.get(), X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
  if (folder != nullptr) X509_STORE_load_path(store_.get(), folder);
  if (file != nullptr && X509_STORE_load_file(store_.get(), file) != 1) {
    failure_ = Formatted("cannot read certificates from {}; set SSL_CERT_FILE", file);
    ERR_clear_error();
  }
}

}  // namespace joist::storage::http
