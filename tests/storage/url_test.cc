#include "joist/storage/url.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "joist/storage/file_system.h"

namespace joist::storage {
namespace {

std::string TextOrCause(const OrRejection<Url>& url) { return url ? url->text : url.error().cause; }

TEST(UrlTest, OddUrlsAreEncodedOnce) {
  const auto cases = nlohmann::json::parse(ReadFile("tests/cases/manifests/expected.json"));
  const auto& rows = cases.at("urls_odd.txt").at("rows");
  ASSERT_FALSE(rows.empty());
  for (const auto& row : rows) {
    EXPECT_EQ(TextOrCause(ParseUrl(row.at("url").get<std::string>())),
              "https://example.com" + row.at("request").get<std::string>());
  }
}

TEST(UrlTest, AnyPathIsRefusedOrPrintableAndStable) {
  EXPECT_TRUE(rc::check([] {
    const auto byte =
        rc::gen::weightedOneOf<char>({{20, rc::gen::elementOf(std::string("ab/.%2e?&= \xc3\xa9"))},
                                      {1, rc::gen::arbitrary<char>()}});
    const auto url = ParseUrl("http://a.test/" + *rc::gen::container<std::string>(byte));
    if (!url) return;
    RC_ASSERT(url->host == "a.test");
    RC_ASSERT(std::ranges::all_of(url->text, [](char c) { return c > ' ' && c <= '~'; }));
    RC_ASSERT(TextOrCause(ParseUrl(url->text)) == url->text);
  }));
}

TEST(UrlTest, MalformedUrlsAreRefused) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view text : {"http://a.test/a\r\nHost: b"sv, "http://a.test/\0.jpg"sv,
                                      "http://a.test/a\tb"sv, "http://"sv, "http://a b.test/"sv,
                                      "http://a.test:99999/"sv, "ftp://a.test/"sv, "a.jpg"sv}) {
    EXPECT_EQ(TextOrCause(ParseUrl(text)), "bad_url") << text;
  }
  EXPECT_EQ(TextOrCause(ParseUrl("http://a.test/" + std::string(70'000, 'a'))), "bad_url");
}

TEST(UrlTest, HostIsNormalised) {
  EXPECT_EQ(ParseUrl(" HTTP://user:word@Images.TEST:80/a\n")->host, "images.test");
  EXPECT_EQ(ParseUrl("http://a.test:80/")->port, "");
  EXPECT_EQ(ParseUrl("https://a.test:80/")->port, "80");
  EXPECT_EQ(ParseUrl("http://0x7f.1/")->host, "127.0.0.1");
  EXPECT_EQ(ParseUrl("http://[0:0::1]/")->host, "::1");
  EXPECT_EQ(TextOrCause(ParseUrl("http://Bücher.test/ü")), "http://xn--bcher-kva.test/%C3%BC");
}

TEST(UrlTest, RedirectsResolveAgainstTheirBaseAndStayOnHttp) {
  const std::string base = "https://a.test/x/y.jpg?q=1";
  EXPECT_EQ(TextOrCause(ResolveUrl(base, "../é z.jpg")), "https://a.test/%C3%A9%20z.jpg");
  EXPECT_EQ(TextOrCause(ResolveUrl(base, "//b.test/z")), "https://b.test/z");
  EXPECT_EQ(TextOrCause(ResolveUrl(base, "?q=2")), "https://a.test/x/y.jpg?q=2");
  EXPECT_EQ(TextOrCause(ResolveUrl(base, "file:///a.jpg")), "bad_url");
  EXPECT_EQ(TextOrCause(ResolveUrl(base, "ftp://b.test/z")), "bad_url");
}

TEST(UrlTest, HttpIsToldFromPaths) {
  EXPECT_TRUE(IsHttpUrl(" HTTPS://a.test"));
  EXPECT_FALSE(IsHttpUrl("http/a.jpg"));
  EXPECT_FALSE(IsHttpUrl("file:///a.jpg"));
}

}  // namespace
}  // namespace joist::storage
