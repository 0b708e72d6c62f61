#include "joist/mount/flags.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "joist/base/units.h"
#include "joist/mount/scoped_mount.h"
#include "tests/storage/scratch_folder.h"

namespace joist::mount {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;

Settings Parse(const std::vector<std::string>& arguments) { return ParseFlags(arguments).value(); }

std::string RefusalOf(const std::vector<std::string>& arguments) {
  try {
    Parse(arguments);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

class ConfigFileTest : public testing::Test {
 protected:
  std::string Config(const std::string& text) {
    const std::string path = folder_ / "config.yaml";
    std::ofstream(path) << text;
    return "--config-file=" + path;
  }

 private:
  storage::ScratchFolder folder_;
};

TEST(MountFlagsTest, FlagsAreReadInEachSpellingThatGcsfuseTakes) {
  const Settings settings =
      Parse({"-uid", "7", "--file_mode=0600", "data", "--foreground=false", "-o", "ro,allow_other",
             "--o=noexec", "--only-dir", "/a//b", "--stat-cache-ttl=1m30s", "/mnt"});
  EXPECT_EQ(settings.bucket, "data");
  EXPECT_EQ(settings.folder, "/mnt");
  EXPECT_EQ(settings.uid, 7);
  EXPECT_EQ(settings.file_mode, 0600);
  EXPECT_FALSE(settings.foreground);
  EXPECT_TRUE(settings.read_only);
  EXPECT_THAT(settings.fuse_options, ElementsAre("allow_other", "noexec"));
  EXPECT_EQ(settings.only_dir, "a/b/");
  EXPECT_EQ(settings.metadata_ttl, seconds(90));
}

TEST(MountFlagsTest, WhatWeLackIsRefusedByName) {
  EXPECT_THAT(RefusalOf({"--limit-ops-per-sec=5", "/mnt"}), HasSubstr("--limit-ops-per-sec"));
  EXPECT_THAT(RefusalOf({"--client-protocol=grpc", "/mnt"}), HasSubstr("--client-protocol"));
  EXPECT_THAT(RefusalOf({"--implicit-dirs=false", "/mnt"}), HasSubstr("--implicit-dirs"));
}

TEST(MountFlagsTest, BadValuesAreRefused) {
  EXPECT_THAT(RefusalOf({"--file-mode=999", "/mnt"}), HasSubstr("octal"));
  EXPECT_THAT(RefusalOf({"--metadata-cache-ttl-secs=-2", "/mnt"}), HasSubstr("from -1"));
  EXPECT_THAT(RefusalOf({"--memory-limit=1MB", "/mnt"}), HasSubstr("at least 64MB"));
  EXPECT_THAT(RefusalOf({"--file-cache-max-size-mb=5", "/mnt"}), HasSubstr("needs --cache-dir"));
  EXPECT_THAT(RefusalOf({"--implicit-dir", "/mnt"}), HasSubstr("did you mean \"implicit-dirs"));
  EXPECT_THAT(RefusalOf({"--config-file=/", "/mnt"}), HasSubstr("is a folder"));
  EXPECT_THAT(RefusalOf({"/mnt", "--uid"}), HasSubstr("needs a value"));
  EXPECT_THAT(RefusalOf({"gs://data/folder", "/mnt"}), HasSubstr("--only-dir"));
  EXPECT_THAT(RefusalOf({"a", "b", "c"}), HasSubstr("a bucket and a folder"));
}

TEST(ScopedMountTest, ProgramThatWouldNotServeTheMountIsNotStartedAgain) {
  EXPECT_THAT([] { ScopedMount("data", "/absent", /*read_only=*/true); },
              testing::ThrowsMessage<UsageError>(HasSubstr("joist::Main")));
}

TEST(MountFlagsTest, OptionsOfFstabBecomeFlags) {
  const Settings settings = Parse(FlagsOfMountHelper(
      {"data", "/mnt", "-n", "-o", "rw,_netdev,x-systemd.automount,implicit_dirs,gid=5,nodev"}));
  EXPECT_EQ(settings.bucket, "data");
  EXPECT_EQ(settings.gid, 5);
  EXPECT_THAT(settings.fuse_options, ElementsAre("nodev"));
}

TEST_F(ConfigFileTest, FlagsOverrideTheFileWhichOverridesTheProfile) {
  const std::string config = Config(
      "\xEF\xBB\xBF"
      "cache-dir: /cache\r\nfile-cache:\r\n  max-size-mb: 3\r\nwrite:\r\nmetadata-cache:\r\n"
      "  negative-ttl-secs: 9\r\nfile-system:\r\n  uid: 1\r\n  fuse-options: [ro, noexec]\r\n");
  const Settings settings = Parse({"--uid=2", config, "--profile=aiml-training", "-o", "rw", "/m"});
  EXPECT_EQ(settings.uid, 2);
  EXPECT_EQ(settings.cache_bytes, 3 * kMiB);
  EXPECT_EQ(settings.negative_ttl, seconds(9));
  EXPECT_EQ(settings.metadata_ttl, kForever);
  EXPECT_TRUE(settings.read_only);
}

TEST_F(ConfigFileTest, FaultsAreNamedWithTheirLine) {
  EXPECT_THAT(RefusalOf({Config("foreground: true\nmetrics:\n  prometheus-port: 1"), "/m"}),
              testing::AllOf(HasSubstr("metrics.prometheus-port"), HasSubstr("config.yaml:3")));
  EXPECT_THAT(RefusalOf({Config("file-system:\n  uid: me"), "/m"}), HasSubstr("config.yaml:2"));
  EXPECT_THAT(RefusalOf({Config("only-dir: [a]"), "/m"}), HasSubstr("takes one value"));
  EXPECT_THAT(RefusalOf({Config("file-cache: 5"), "/m"}), HasSubstr("settings are expected"));
  EXPECT_THAT(RefusalOf({Config("a: [b"), "/m"}), HasSubstr("cannot read the config file"));
  EXPECT_THAT(RefusalOf({"--config-file=/absent", "/m"}), HasSubstr("/absent"));
}

}  // namespace
}  // namespace joist::mount
