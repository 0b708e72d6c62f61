#include "joist/storage/http/address_guard.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "joist/base/format.h"

namespace joist::storage::http {
namespace {

enum class Reach { kPublic, kPrivate, kForbidden };

__extension__ using Ipv6 = unsigned __int128;
using Ipv4 = std::uint32_t;

constexpr Ipv4 V4(Ipv4 a, Ipv4 b, Ipv4 c, Ipv4 d) { return a << 24 | b << 16 | c << 8 | d; }
constexpr Ipv6 V6(std::uint64_t high, std::uint64_t low = 0) { return Ipv6{high} << 64 | low; }

template <typename Address>
struct Block {
  Address first;
  int prefix_bits;

  bool Holds(Address address) const {
    return (address ^ first) >> (8 * sizeof(Address) - prefix_bits) == 0;
  }
};

template <typename Address, std::size_t kCount>
bool IsIn(Address address, const Block<Address> (&blocks)[kCount]) {
  return std::ranges::any_of(blocks, [&](const auto& block) { return block.Holds(address); });
}

constexpr Block<Ipv4> kForbidden4[] = {
    {V4(169, 254, 0, 0), 16},      // Link-local, where most clouds serve metadata
    {V4(100, 100, 100, 200), 32},  // Alibaba Cloud
    {V4(168, 63, 129, 16), 32},    // Azure
    {V4(192, 0, 0, 192), 32},      // Oracle Cloud
};
constexpr Block<Ipv4> kPrivate4[] = {
    {V4(0, 0, 0, 0), 8},        // This host
    {V4(10, 0, 0, 0), 8},       // Private use
    {V4(100, 64, 0, 0), 10},    // Carrier-grade NAT
    {V4(127, 0, 0, 0), 8},      // Loopback
    {V4(172, 16, 0, 0), 12},    // Private use
    {V4(192, 0, 0, 0), 24},     // Protocol assignments
    {V4(192, 0, 2, 0), 24},     // Documentation
    {V4(192, 168, 0, 0), 16},   // Private use
    {V4(198, 18, 0, 0), 15},    // Benchmarking
    {V4(198, 51, 100, 0), 24},  // Documentation
    {V4(203, 0, 113, 0), 24},   // Documentation
    {V4(224, 0, 0, 0), 3},      // Multicast, reserved and broadcast
};

constexpr Block<Ipv6> kForbidden6[] = {
    {V6(0xfe80'0000'0000'0000), 10},                // Link-local
    {V6(0xfd00'0ec2'0000'0000), 64},                // AWS
    {V6(0xfd20'00ce'0000'0000, 0x254), 128},        // Google Cloud
    {V6(0xfd00'00c1'0000'0000, 0xa9fe'a9fe), 128},  // Oracle Cloud
    {V6(0xfd00'a9fe'a9fe'0000, 0x1), 128},          // Akamai
    {V6(0xfd00'0042'0000'0000, 0x42), 128},         // Scaleway
};
// These stand for the IPv4 address in their last 32 bits.
constexpr Block<Ipv6> kStandIns[] = {
    {V6(0, 0xffff'0000'0000), 96},    // Mapped
    {V6(0x0064'ff9b'0000'0000), 96},  // NAT64
};
// These end in an IPv4 address too, but are never public.
constexpr Block<Ipv6> kLocalStandIns[] = {
    {V6(0), 96},                         // Compatible; also :: and ::1
    {V6(0, 0xffff'0000'0000'0000), 96},  // Translated
    {V6(0x0064'ff9b'0001'0000), 48},     // Local NAT64
};
constexpr Block<Ipv6> k6To4 = {V6(0x2002'0000'0000'0000), 16};
constexpr Block<Ipv6> kTeredo = {V6(0x2001'0000'0000'0000), 32};
constexpr Block<Ipv6> kDocumentation6 = {V6(0x2001'0db8'0000'0000), 32};
constexpr Block<Ipv6> kGlobal6 = {V6(0x2000'0000'0000'0000), 3};

Reach ReachOf(Ipv4 address) {
  if (IsIn(address, kForbidden4)) return Reach::kForbidden;
  return IsIn(address, kPrivate4) ? Reach::kPrivate : Reach::kPublic;
}

Reach ReachOf(Ipv6 address) {
  const auto last = static_cast<Ipv4>(address);
  if (IsIn(address, kForbidden6)) return Reach::kForbidden;
  if (IsIn(address, kStandIns)) return ReachOf(last);
  if (IsIn(address, kLocalStandIns)) return std::max(Reach::kPrivate, ReachOf(last));
  if (k6To4.Holds(address)) return ReachOf(static_cast<Ipv4>(address >> 80));
  if (kTeredo.Holds(address)) return std::max(Reach::kPrivate, ReachOf(~last));
  return kGlobal6.Holds(address) && !kDocumentation6.Holds(address) ? Reach::kPublic
                                                                    : Reach::kPrivate;
}

Reach ReachOf(const in_addr& address) { return ReachOf(Ipv4{ntohl(address.s_addr)}); }

Reach ReachOf(const in6_addr& address) {
  Ipv6 number = 0;
  for (const std::uint8_t byte : address.s6_addr) number = number << 8 | byte;
  return ReachOf(number);
}

Reach ReachOfHost(const std::string& host) {
  // inet_aton also reads the octal, hexadecimal and short forms that a proxy might.
  if (in_addr address{}; inet_aton(host.c_str(), &address) != 0) return ReachOf(address);
  if (in6_addr address{}; inet_pton(AF_INET6, host.c_str(), &address) == 1) return ReachOf(address);
  if (host == "metadata.google.internal" || host == "metadata.goog") return Reach::kForbidden;
  return host == "localhost" || host.ends_with(".localhost") ? Reach::kPrivate : Reach::kPublic;
}

std::optional<Rejection> Judge(Reach reach, bool allow_private, std::string_view address) {
  if (reach == Reach::kForbidden) {
    return Rejection{"forbidden_address",
                     Formatted("{} is a link-local or cloud metadata address", address)};
  }
  if (reach == Reach::kPublic || allow_private) return std::nullopt;
  return Rejection{"private_address",
                   Formatted("{} is not a public address; pass --allow-private-hosts", address)};
}

}  // namespace

std::optional<Rejection> AddressGuard::Refusal(const sockaddr& address) const {
  const auto judge = [&](const auto& ip) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(address.sa_family, &ip, text.data(), text.size());
    return Judge(ReachOf(ip), allow_private_, text.data());
  };
  if (address.sa_family == AF_INET) {
    return judge(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  }
  if (address.sa_family == AF_INET6) {
    return judge(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return Rejection{"forbidden_address", "the address is neither IPv4 nor IPv6"};
}

std::optional<Rejection> AddressGuard::Refusal(std::string_view host) const {
  while (host.ends_with('.')) host.remove_suffix(1);
  return Judge(ReachOfHost(std::string(host)), allow_private_, host);
}

}  // namespace joist::storage::http
