#include "joist/storage/bucket.h"

#include "joist/base/units.h"
#include "joist/storage/checksum.h"
#include "joist/storage/compose.h"
#include "joist/storage/parallel.h"
#include "tests/interop/storage/emulated.h"

namespace joist::storage {
namespace {

using enum BucketError::Kind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Retries kQuick{.attempts = 4,
                         .first_pause = std::chrono::milliseconds(2),
                         .longest_pause = std::chrono::milliseconds(8)};

class BucketTest : public testing::Test {
 protected:
  std::string Get(const std::string& name, const ReadRange& range = {}) {
    std::string all;
    bucket_->Download(name, range, [&](const Served&, std::string_view bytes) {
      all += bytes;
      return true;
    });
    return all;
  }
  std::vector<std::string> Names(const ListQuery& query = {}) {
    ListPage page = bucket_->ListAll(query);
    for (const Object& object : page.objects) page.folders.push_back(object.name);
    return page.folders;
  }
  Object UploadResumably(const std::string& name, std::string_view bytes) {
    const auto upload = bucket_->StartUpload(name, {.if_generation = 0});
    for (std::size_t at = 0; at < bytes.size(); at += kMiB) upload->Write(bytes.substr(at, kMiB));
    return upload->Finish();
  }

  const std::shared_ptr<Bucket> bucket_ = OpenBucket(NewBucket(), {.retries = kQuick});
};

TEST_F(BucketTest, AwkwardNamesKeepTheirBytesAndMetadata) {
  for (const std::string name : {"a b+c%20?#&=.txt", "ü/猫", "x//y", "../up", "d/", "o/acl"}) {
    const Object put = bucket_->Put(name, name, {.metadata = {{"k", "v\"é"}}});
    const Object seen = bucket_->Stat(name).value();
    EXPECT_EQ(Get(name), name);
    EXPECT_EQ(seen.name, name);
    EXPECT_EQ(seen.generation, put.generation);
    EXPECT_EQ(seen.updated_nanos, put.updated_nanos);
    EXPECT_EQ(seen.crc32c, Crc32c(name));
    EXPECT_EQ(seen.metadata, (Metadata{{"k", "v\"é"}}));
    EXPECT_EQ(Get(bucket_->Move(seen, name + "2", 0).name), name);
    bucket_->Delete(name + "2", std::nullopt);
  }
  EXPECT_THAT(Names(), ElementsAre());
}

TEST_F(BucketTest, ImpossibleNamesReachNoOtherCall) {
  for (const std::string name : {"", "..", "a\nb"}) {
    EXPECT_FALSE(bucket_->Stat(name));
    EXPECT_THAT([&] { Get(name); }, Fails(kInvalid));
    EXPECT_THAT([&] { bucket_->Delete(name, std::nullopt); }, Fails(kInvalid));
  }
  EXPECT_EQ(Counted("most_at_once"), 0);
}

TEST_F(BucketTest, RangesEndWithTheObject) {
  bucket_->Put("a", "0123456789", {});
  bucket_->Put("empty", "", {});
  EXPECT_EQ(Get("a", {.offset = 3, .length = 4}), "3456");
  EXPECT_EQ(Get("a", {.offset = 8, .length = 4}), "89");
  EXPECT_EQ(Get("a", {.offset = 8}), "89");
  EXPECT_EQ(Get("a", {.offset = 10, .length = 4}), "");
  EXPECT_EQ(Get("empty"), "");
  EXPECT_EQ(Get("empty", {.length = 5}), "");
  EXPECT_THAT([&] { Get("gone"); }, Fails(kNotFound));
  EXPECT_EQ(Counted("connections"), 1);
}

TEST_F(BucketTest, ServerThatIgnoresTheRangeGivesTheSameBytes) {
  const std::string bytes = Noise(kMiB);
  bucket_->Put("a", bytes, {});
  Inject({.action = "ignore_range"});
  EXPECT_TRUE(Get("a", {.offset = 500'000, .length = 1000}) == bytes.substr(500'000, 1000));
}

TEST_F(BucketTest, CutDownloadGoesOnWhereItStopped) {
  const std::string bytes = Noise(kMiB);
  bucket_->Put("a", bytes, {});
  ResetCounters();
  Inject({.action = "cut", .times = -1, .after = 100'000});
  EXPECT_TRUE(Get("a") == bytes);
  EXPECT_EQ(Counted("bytes_sent"), kMiB);
}

TEST_F(BucketTest, StalledDownloadIsTriedOnANewConnection) {
  bucket_->Put("a", "0123456789", {});
  Inject({.action = "stall", .after = 4});
  EXPECT_EQ(Get("a"), "0123456789");
}

TEST_F(BucketTest, DownloadNeverMixesGenerations) {
  const Object first = bucket_->Put("a", Noise(1000), {});
  Inject({.action = "cut", .ops = "read", .after = 500});
  const auto replace = [&](const Served&, std::string_view) {
    bucket_->Put("a", Noise(1000, 2), {});
    return true;
  };
  EXPECT_THAT([&] { bucket_->Download("a", {}, replace); }, Fails(kChanged));
  EXPECT_THAT([&] { Get("a", {.generation = first.generation}); }, Fails(kChanged));
}

TEST_F(BucketTest, DamageOnTheWayIsCaughtInBothDirections) {
  const std::string bytes = Noise(2 * kMiB + 5);
  bucket_->Put("a", bytes, {});
  Inject({.action = "corrupt", .ops = "read,insert,chunk", .times = -1});
  EXPECT_THAT([&] { Get("a"); }, Fails(kDamaged));
  EXPECT_THAT([&] { bucket_->Put("b", bytes, {}); }, Fails(kDamaged));
  EXPECT_THAT([&] { UploadResumably("c", bytes); }, Fails(kDamaged));
  EXPECT_THAT(Names(), ElementsAre("a"));
}

TEST_F(BucketTest, ListingFollowsTokensPastEmptyPages) {
  for (const char* name : {"a", "b/1", "b/2", "c", "d/", "e"}) bucket_->Put(name, "", {});
  Order("/_/configure", R"({"page_size":2,"empty_pages":true})");
  EXPECT_THAT(Names({.by_folder = true}), ElementsAre("b/", "d/", "a", "c", "e"));
  EXPECT_THAT(Names({.prefix = "b/"}), ElementsAre("b/1", "b/2"));
  EXPECT_THAT(Names({.start_offset = "b/2", .end_offset = "e"}), ElementsAre("b/2", "c", "d/"));
  EXPECT_THAT([] { OpenBucket("missing")->List({}, ""); }, Fails(kNotFound));
}

TEST_F(BucketTest, BusyServiceIsRetriedButNotForEver) {
  for (const int status : {408, 429, 500, 503}) {
    Inject({.status = status, .times = 3});
    bucket_->Put("a", "x", {});
    Inject({.status = status, .times = 3});
    EXPECT_EQ(Get("a"), "x");
  }
  ResetCounters();
  Inject({.status = 503, .times = -1});
  EXPECT_THAT([&] { bucket_->Put("a", "x", {}); }, Fails(kUnavailable));
  EXPECT_THAT([&] { Get("a"); }, Fails(kUnavailable));
  EXPECT_THAT([&] { bucket_->Stat("a"); }, Fails(kUnavailable));
  for (const char* op : {"insert", "read", "stat"}) EXPECT_EQ(Counted(op), kQuick.attempts) << op;
}

TEST_F(BucketTest, RefusalIsNotRetried) {
  Inject({.status = 403, .times = -1});
  EXPECT_THAT([&] { bucket_->Put("a", "x", {}); }, Fails(kDenied));
  EXPECT_THAT([&] { bucket_->Stat("a"); }, Fails(kDenied));
  EXPECT_EQ(Counted("insert") + Counted("stat"), 2);
}

TEST_F(BucketTest, PreconditionsProtectAnothersChange) {
  const Object old = bucket_->Put("a", "same", {.if_generation = 0});
  const Object other = bucket_->Put("b", "other", {});
  EXPECT_THAT([&] { bucket_->Put("a", "same", {.if_generation = 0}); }, Fails(kChanged));
  EXPECT_THAT([&] { UploadResumably("a", "same"); }, Fails(kChanged));
  EXPECT_THAT([&] { bucket_->Move(other, "a", 0); }, Fails(kChanged));
  EXPECT_THAT([&] { bucket_->Copy(other, "a", 0); }, Fails(kChanged));
  bucket_->Put("a", "new", {.if_generation = old.generation});
  EXPECT_THAT([&] { bucket_->Delete("a", old.generation); }, Fails(kChanged));
  EXPECT_THAT([&] { bucket_->Patch(old, {{"k", "v"}}); }, Fails(kChanged));
  EXPECT_THAT([&] { bucket_->Move(old, "c", 0); }, Fails(kChanged));
  EXPECT_THAT([&] { bucket_->Compose({&old, 1}, "c", {}); }, Fails(kChanged));
  EXPECT_EQ(Get("a"), "new");
  EXPECT_THAT(Names(), ElementsAre("a", "b"));
}

TEST_F(BucketTest, EveryChangeKnowsItsOwnWorkAfterALostReply) {
  for (const int status : {0, 503}) {
    const auto lose = [&](const char* op) {
      Inject({.action = "lose_reply", .ops = op, .status = status});
    };
    for (const char* op : {"insert", "compose", "copy", "move", "patch", "delete"}) lose(op);
    const Object put = bucket_->Put("a", "x", {.if_generation = 0});
    const Object joined = bucket_->Compose(std::vector{put, put}, "a", {put.generation});
    const Object moved = bucket_->Move(bucket_->Copy(joined, "b", 0), "c", 0);
    EXPECT_EQ(bucket_->Patch(moved, {{"k", "v"}}).metadata.at("k"), "v");
    bucket_->Delete("a", joined.generation);
    EXPECT_THAT(Names(), ElementsAre("c"));
    EXPECT_EQ(Get("c"), "xx");
    bucket_->Delete("c", moved.generation);
  }
}

TEST_F(BucketTest, MoveCopiesWhereTheServerLacksIt) {
  const Object object = bucket_->Put("a", "x", {.metadata = {{"k", "v"}}});
  Inject({.ops = "move", .status = 404});
  EXPECT_EQ(bucket_->Move(object, "b", 0).metadata.at("k"), "v");
  EXPECT_THAT(Names(), ElementsAre("b"));
}

TEST_F(BucketTest, ResumableUploadSurvivesAFaultAtAnyChunk) {
  const std::string bytes = Noise(2 * kMiB + 5);
  for (const std::string action : {"status", "drop", "lose_reply", "keep_less"}) {
    for (int skip = 0; skip < 3; ++skip) {
      const std::string name = action + std::to_string(skip);
      Order("/_/heal");
      Inject(
          {.action = action, .ops = "chunk", .status = action == "status" ? 503 : 0, .skip = skip});
      EXPECT_EQ(UploadResumably(name, bytes).crc32c, Crc32c(bytes)) << name;
    }
  }
}

TEST_F(BucketTest, AbandonedUploadLeavesNothing) {
  bucket_->StartUpload("a", {})->Write(Noise(kMiB));
  EXPECT_THAT(Names(), ElementsAre());
}

TEST_F(BucketTest, MoreSourcesThanOneComposeTakesJoinInOrderAndLeaveNothingElse) {
  const std::array digits = {bucket_->Put("0", "0", {}), bucket_->Put("1", "1", {})};
  std::vector<Object> sources;
  std::string expected;
  for (const char byte : Noise(32 * 32 + 1)) {
    sources.push_back(digits.at(byte & 1));
    expected += sources.back().name;
  }
  Inject({.ops = "compose", .status = 403, .skip = 5});
  EXPECT_THAT([&] { ComposeAll(*bucket_, sources, "a", {}, "tmp/"); }, Fails(kDenied));
  const Object object = ComposeAll(*bucket_, sources, "a", {0, {{"k", "v"}}}, "tmp/");
  EXPECT_EQ(object.metadata.at("k"), "v");
  EXPECT_EQ(Get("a"), expected);
  EXPECT_THAT(Names(), ElementsAre("0", "1", "a"));
}

TEST_F(BucketTest, CopyThatTheServiceLeavesUnfinishedGoesOn) {
  const Object object = bucket_->Put("a", "x", {});
  Inject({.action = "unfinished", .ops = "copy", .times = -1});
  EXPECT_EQ(Get(bucket_->Copy(object, "b", 0).name), "x");
  EXPECT_EQ(Counted("copy"), 2);
}

TEST_F(BucketTest, ContentTypeCannotAddAHeaderOrBytes) {
  EXPECT_EQ(bucket_->Put("a", "x", {.content_type = "text/csv"}).content_type, "text/csv");
  bucket_->Put("a", "x", {.content_type = "text/csv\r\n\r\nmore"});
  EXPECT_EQ(Get("a"), "x");
}

TEST_F(BucketTest, ConcurrentWritesKeepTheirConnections) {
  InParallel(200, 8, [&](std::size_t i) { bucket_->Put(std::to_string(i), "x", {}); });
  EXPECT_LE(Counted("connections"), 8);
  EXPECT_EQ(Names().size(), 200);
}

TEST_F(BucketTest, TokenAndBillingProjectGoWithEveryCall) {
  Order("/_/configure", R"({"token":"secret","requester_pays":true})");
  EXPECT_THAT([&] { bucket_->Stat("a"); }, Fails(kDenied));
  BucketSettings settings{
      .endpoint = std::string(std::getenv("STORAGE_EMULATOR_HOST")) + "/storage/v1/",
      .credentials = {Credentials::Kind::kToken, "secret"}};
  EXPECT_THAT([&] { OpenBucket(bucket_->name(), settings)->Stat("a"); },
              ThrowsMessage<Error>(HasSubstr("requester pays")));

  settings.billing_project = "payer";
  const auto paid = OpenBucket(bucket_->name(), settings);
  const Object first = paid->Put("a", "x", {});
  const Object second = paid->Copy(paid->StartUpload("b", {})->Finish(), "c", 0);
  const Object moved = paid->Move(paid->Compose(std::vector{first, second}, "d", {}), "e", 0);
  paid->Patch(moved, {{"k", "v"}});
  paid->Delete("a", std::nullopt);
  EXPECT_EQ(paid->Download("e", {}, [](const Served&, std::string_view) { return true; }).size, 1);
  EXPECT_EQ(paid->ListAll({}).objects.size(), 3);
  EXPECT_EQ(Counted("copy"), 1);  // The move was not refused.
}

TEST_F(BucketTest, PostThatMayHaveArrivedIsNotSentAgain) {
  const RestClient client(std::getenv("STORAGE_EMULATOR_HOST"), {Credentials::Kind::kNone}, kQuick);
  RestRequest post{.method = "POST", .path = "/storage/v1/b", .body = R"({"name":"made"})"};
  client.Call({.path = "/storage/v1/b"}, "keep a connection");
  ResetCounters();
  Inject({.action = "lose_reply"});
  EXPECT_THAT([&] { client.Send(post); }, ThrowsMessage<Error>(HasSubstr("no reply")));
  Inject({.status = 503});
  EXPECT_THAT([&] { client.Call(post, "make it"); },
              ThrowsMessage<Error>(HasSubstr("HTTP 503: An injected fault.")));
  EXPECT_EQ(Counted("bucket"), 2);
  Inject({.status = 429});
  EXPECT_TRUE(client.Send(post).ok());
  post.repeatable = true;
  Inject({.status = 503});
  EXPECT_TRUE(client.Send(post).ok());
}

}  // namespace
}  // namespace joist::storage
