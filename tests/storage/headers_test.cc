#include "joist/storage/http/headers.h"

#include <gtest/gtest.h>

namespace joist::storage::http {
namespace {

using std::chrono::seconds;

TEST(RetryAfterTest, ReadsSeconds) {
  EXPECT_EQ(ParseRetryAfter("120", ""), seconds(120));
  EXPECT_GT(ParseRetryAfter("99999999999999999999999", ""), std::chrono::years(1));
}

TEST(RetryAfterTest, CountsADateOnTheServersClock) {
  const std::string date = "Mon, 03 Feb 2020 10:00:00 GMT";
  EXPECT_EQ(ParseRetryAfter("Mon, 03 Feb 2020 10:00:07 GMT", date), seconds(7));
  EXPECT_EQ(ParseRetryAfter("Monday, 03-Feb-20 10:01:00 GMT", date), seconds(60));
  EXPECT_EQ(ParseRetryAfter("Mon, 03 Feb 2020 10:00:07 GMT", ""), seconds(0));
}

TEST(RetryAfterTest, IgnoresAnythingElse) {
  for (const char* value : {"", "soon", "-5"}) EXPECT_FALSE(ParseRetryAfter(value, "")) << value;
}

TEST(RobotsTagTest, ObeysWhatIsSaidToAllOrToJoist) {
  for (const char* value : {"noai", "NoImageAI", "nofollow, noindex", "noarchive noimageindex",
                            "none", "Joist: noai", "otherbot: nofollow, joist: noarchive, noai",
                            "noai, otherbot: all", "max-image-preview:large, noai",
                            "unavailable_after: Monday, 03-Feb-20 10:01:00 GMT, noai"}) {
    EXPECT_TRUE(RobotsTagForbids(value)) << value;
  }
}

TEST(RobotsTagTest, IgnoresOtherAgentsAndOtherRules) {
  for (const char* value : {"", "all", "nofollow", "noindexing", "otherbot: noai",
                            "otherbot: nofollow, noindex", "max-image-preview: none",
                            "joist: max-image-preview: none", "joist: all, otherbot: noai"}) {
    EXPECT_FALSE(RobotsTagForbids(value)) << value;
  }
}

}  // namespace
}  // namespace joist::storage::http
