#pragma once

#include <sys/socket.h>

#include <optional>
#include <string_view>

#include "joist/base/rejection.h"

namespace joist::storage::http {

// Decides where a manifest may send requests. Touches no network.
//
// Link-local and cloud metadata addresses are always a `forbidden_address`. Any other address that
// is not public is a `private_address`, unless those are allowed. An IPv6 address that wraps an
// IPv4 one is judged by that too.
class AddressGuard {
 public:
  explicit AddressGuard(bool allow_private) : allow_private_(allow_private) {}

  // Judges an address that is about to be connected to.
  std::optional<Rejection> Refusal(const sockaddr& address) const;
  // Judges what a URL's host shows without DNS: a literal address, or a reserved name.
  std::optional<Rejection> Refusal(std::string_view host) const;

 private:
  bool allow_private_;
};

}  // namespace joist::storage::http
