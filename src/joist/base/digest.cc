#include "joist/base/digest.h"

#include <openssl/evp.h>

#include <array>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist {

struct Digest::State {
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context{EVP_MD_CTX_new(),
                                                                  EVP_MD_CTX_free};
};

Digest::Digest(Kind kind) : state_(std::make_unique<State>()) {
  const EVP_MD* type = kind == Kind::kMd5 ? EVP_md5() : EVP_sha256();
  if (EVP_DigestInit_ex(state_->context.get(), type, nullptr) != 1) {
    throw Error(Formatted("OpenSSL does not offer {}", EVP_MD_get0_name(type)));
  }
}

Digest::~Digest() = default;

Digest& Digest::Add(std::string_view bytes) {
  EVP_DigestUpdate(state_->context.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Digest::Finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  EVP_DigestFinal_ex(state_->context.get(), bytes.data(), &size);
  std::string hex;
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (unsigned i = 0; i < size; ++i) hex += {kDigits[bytes[i] / 16], kDigits[bytes[i] % 16]};
  return hex;
}

}  // namespace joist
