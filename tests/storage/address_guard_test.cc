// These tests ask the guard for its decision. They open no socket.

#include "joist/storage/http/address_guard.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

namespace joist::storage::http {
namespace {

std::string Cause(const std::optional<Rejection>& refusal) { return refusal ? refusal->cause : ""; }

std::string CauseAfterDns(const AddressGuard& guard, const char* address) {
  sockaddr_in v4{.sin_family = AF_INET};
  if (inet_pton(AF_INET, address, &v4.sin_addr) == 1) {
    return Cause(guard.Refusal(reinterpret_cast<const sockaddr&>(v4)));
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  EXPECT_EQ(inet_pton(AF_INET6, address, &v6.sin6_addr), 1) << address;
  return Cause(guard.Refusal(reinterpret_cast<const sockaddr&>(v6)));
}

void ExpectCauses(std::initializer_list<const char*> addresses, const std::string& by_default,
                  const std::string& with_private) {
  for (const char* address : addresses) {
    for (const bool allow_private : {false, true}) {
      const AddressGuard guard(allow_private);
      const std::string& expected = allow_private ? with_private : by_default;
      EXPECT_EQ(Cause(guard.Refusal(address)), expected) << address;
      EXPECT_EQ(CauseAfterDns(guard, address), expected) << address;
    }
  }
}

TEST(AddressGuardTest, PublicAddressesPassRightUpToEachBlock) {
  ExpectCauses({"9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "128.0.0.0",
                "169.253.255.255", "169.255.0.0", "172.15.255.255", "172.32.0.0", "192.169.0.0",
                "223.255.255.255", "2600::1", "::ffff:11.0.0.0", "64:ff9b::b00:0", "2002:b00::1"},
               "", "");
}

TEST(AddressGuardTest, PrivateAddressesNeedPermission) {
  ExpectCauses({"0.0.0.0",       "10.1.2.3",         "100.64.0.0",        "100.127.255.255",
                "127.9.9.9",     "172.16.0.0",       "172.31.255.255",    "192.168.0.1",
                "198.19.0.1",    "224.0.0.1",        "255.255.255.255",   "::",
                "::1",           "fc00::1",          "fdff::1",           "fec0::1",
                "ff02::1",       "::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::11.0.0.0",
                "2002:c0a8:1::1"},
               "private_address", "");
}

TEST(AddressGuardTest, LinkLocalAndMetadataAddressesAreAlwaysRefused) {
  ExpectCauses({"169.254.0.0", "169.254.169.254", "169.254.255.255", "100.100.100.200",
                "168.63.129.16", "192.0.0.192", "fe80::1", "febf::1", "fd00:ec2::254",
                "fd20:ce::254", "::ffff:169.254.169.254", "::169.254.169.254",
                "::ffff:0:169.254.169.254", "64:ff9b::169.254.169.254", "64:ff9b:1::a9fe:a9fe",
                "2002:a9fe:a9fe::1", "2001:0:b00:0::5601:5601"},
               "forbidden_address", "forbidden_address");
}

TEST(AddressGuardTest, OtherSpellingsAndReservedNamesAreSeenThrough) {
  const AddressGuard guard(/*allow_private=*/false);
  for (const char* host : {"2130706433", "0177.1", "127.0.0.1.", "localhost.", "a.localhost"}) {
    EXPECT_EQ(Cause(guard.Refusal(host)), "private_address") << host;
  }
  for (const char* host : {"0xa9fea9fe", "metadata.google.internal."}) {
    EXPECT_EQ(Cause(guard.Refusal(host)), "forbidden_address") << host;
  }
  EXPECT_EQ(Cause(guard.Refusal("10.images.test")), "");
}

}  // namespace
}  // namespace joist::storage::http
