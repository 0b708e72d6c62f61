// What is decided about buckets without a request. tests/interop/storage has the rest.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "joist/storage/bucket.h"
#include "joist/storage/bucket_image_reader.h"
#include "joist/storage/bucket_mounts.h"
#include "joist/storage/checksum.h"

namespace joist::storage {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(BucketMountsTest, NoModeMeansReadOnly) {
  EXPECT_THAT(ParseBucketMounts("aaa;b.b:ro; c_c:rw;aaa:ro;"),
              ElementsAre(BucketMount{"aaa"}, BucketMount{"b.b"}, BucketMount{"c_c", true}));
}

TEST(BucketMountsTest, EachMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "names no bucket"},
      {"data:write", "ro or rw"},
      {"gs://data", "no gs://"},
      {"../etc", "no gs:// or folder"},
      {"Data", "lower-case"},
      {"one,two", "lower-case"},
      {"ab", "3 to 63"},
      {std::string(64, 'a'), "3 to 63"},
      {"...", "3 to 63"},
      {"-data", "starts and ends"},
      {"192.168.5.4", "IP address"},
      {"my-google-data", "google"},
      {"data;data:rw", "both read-only and writable"}};
  for (const auto& [value, reason] : cases) {
    EXPECT_THAT([&] { ParseBucketMounts(value); }, ThrowsMessage<UsageError>(HasSubstr(reason)));
  }
}

TEST(RestClientTest, GoogleCredentialsNeverLeaveTheMachineUnencrypted) {
  for (const char* endpoint : {"http://storage.example", "http://127.0.0.1.example"}) {
    EXPECT_THAT([&] { RestClient(endpoint, {}); },
                ThrowsMessage<UsageError>(HasSubstr("unencrypted")));
  }
  EXPECT_NO_THROW(RestClient("http://127.0.0.1:1", {}));
  EXPECT_NO_THROW(RestClient("https://storage.example", {}));
}

TEST(RestClientTest, TokenCannotAddAHeader) {
  EXPECT_THROW(RestClient("http://127.0.0.1:1", {Credentials::Kind::kToken, "a\r\nX: y"}),
               UsageError);
}

TEST(BucketImageReaderTest, RefusesWhatLiesOutsideItsRoots) {
  const BucketImageReader reader("gs://bucket/set", {"gs://other/pictures/", "/tmp"});
  ByteBudget budget(1);
  for (const char* location :
       {"../secret.jpg", "a/../../secret.jpg", "gs://bucket/set2/a.jpg", "gs://bucket2/set/a.jpg",
        "gs://bucket/set/../a.jpg", "gs://bucket/set//../../a.jpg", "gs://other/a.jpg"}) {
    ASSERT_TRUE(reader.Serves(location));
    EXPECT_EQ(reader.Read(location, budget).error().cause, "outside_image_root") << location;
  }
  EXPECT_FALSE(reader.Serves("/tmp/a.jpg"));
  EXPECT_FALSE(BucketImageReader("/tmp", {}).Serves("a.jpg"));
}

TEST(ChecksumTest, PiecesJoinToThePublishedCheckValue) {
  EXPECT_EQ(Crc32c("123456789"), 0xE3069283);
  EXPECT_EQ(JoinCrc32c(Crc32c("1234"), Crc32c("56789"), 5), 0xE3069283);
}

}  // namespace
}  // namespace joist::storage
