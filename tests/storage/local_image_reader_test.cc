#include "joist/storage/local_image_reader.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "joist/base/error.h"
#include "tests/storage/scratch_folder.h"

namespace joist::storage {
namespace {

class LocalImageReaderTest : public testing::Test {
 protected:
  LocalImageReaderTest() {
    Put(top_ / "data/images/a b.jpg", "inside");
    Put(top_ / "data-other/c.jpg", "outside");
    std::filesystem::create_symlink("../data-other", top_ / "data/out");
    std::filesystem::create_symlink("../data-other/c.jpg", top_ / "data/c.jpg");
    std::filesystem::create_symlink("data", top_ / "alias");
  }

  // The contents, or the cause of rejection.
  std::string Read(std::string_view location, const std::vector<std::string>& roots = {}) const {
    const auto bytes = LocalImageReader(top_ / "alias", roots, /*max_bytes=*/7).Read(location);
    return bytes ? *bytes : bytes.error().cause;
  }

  std::vector<std::string> WaysOut() const {
    return {"../data-other/c.jpg", "out/c.jpg", "c.jpg", top_ / "data-other/c.jpg",
            "file://" + top_ / "data/%2e%2e/data-other/c.jpg"};
  }

  const ScratchFolder top_;
};

TEST_F(LocalImageReaderTest, ReadsEverySpellingOfAFileInside) {
  for (const std::string& location : std::vector<std::string>{
           "images/a b.jpg", "./images/../images/a b.jpg", top_ / "data/images/a b.jpg",
           top_ / "alias/images/a b.jpg", "file://" + top_ / "data/images/a%20b.jpg",
           "FILE://localhost" + top_ / "data/images/a b.jpg"}) {
    EXPECT_EQ(Read(location), "inside") << location;
  }
}

TEST_F(LocalImageReaderTest, FileOutsideNeedsARoot) {
  for (const std::string& location : WaysOut()) {
    EXPECT_EQ(Read(location), "outside_image_root") << location;
    EXPECT_EQ(Read(location, {top_ / "data-other"}), "outside") << location;
  }
}

TEST_F(LocalImageReaderTest, RefusalNamesTheFolderToPass) {
  const auto bytes = LocalImageReader(top_ / "data", {}).Read("c.jpg");
  EXPECT_TRUE(bytes.error().detail.ends_with("--image-root " + top_ / "data-other"));
}

TEST_F(LocalImageReaderTest, MissingFolderDoesNotHideALink) {
  EXPECT_EQ(Read("gone/../out/c.jpg"), "file_not_found");
}

TEST_F(LocalImageReaderTest, EachFaultHasItsCause) {
  Put(top_ / "data/big", "12345678");
  ASSERT_EQ(mkfifo((top_ / "data/pipe").c_str(), 0600), 0);
  EXPECT_EQ(Read("gone.jpg"), "file_not_found");
  EXPECT_EQ(Read("../gone.jpg"), "outside_image_root");
  EXPECT_EQ(Read("big"), "too_large");
  EXPECT_EQ(Read("pipe"), "not_a_file");
  EXPECT_EQ(Read("images"), "not_a_file");
  EXPECT_EQ(Read("ftp://a.test/a.jpg"), "bad_url");
  EXPECT_EQ(Read("//a.test/a.jpg"), "bad_url");
  EXPECT_EQ(Read("file://a.test/a.jpg"), "bad_url");
  EXPECT_EQ(Read("file://" + top_ / "data/big%00.jpg"), "bad_url");
}

TEST_F(LocalImageReaderTest, RootMustBeAFolder) {
  EXPECT_THROW(Read("c.jpg", {top_ / "gone"}), UsageError);
}

}  // namespace
}  // namespace joist::storage
