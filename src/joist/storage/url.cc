#include "joist/storage/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <curl/curl.h>
#include <unicode/uidna.h>

#include <algorithm>
#include <array>
#include <memory>

#include "joist/base/format.h"

namespace joist::storage {
namespace {

constexpr std::size_t kMaxUrlBytes = 65'536;

std::unexpected<Rejection> BadUrl(std::string detail) {
  return Reject("bad_url", std::move(detail));
}

// Escapes the bytes that browsers do. A "%" stays, so that nothing is encoded twice.
OrRejection<std::string> Encode(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.size() > kMaxUrlBytes) return BadUrl("the URL is longer than 64 KB");
  std::string encoded;
  encoded.reserve(text.size());
  for (const unsigned char c : text.substr(0, text.find('#'))) {
    if (absl::ascii_iscntrl(c)) return BadUrl("the URL holds a control character");
    if (c > '~' || c == ' ' || c == '"' || c == '<' || c == '>') {
      encoded += Formatted("%{:02X}", c);
    } else {
      encoded += static_cast<char>(c);
    }
  }
  return encoded;
}

// The "xn--" form of an international host name, or nothing when it has none.
std::string ToAscii(const std::string& host) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UIDNA, decltype(&uidna_close)> idna(
      uidna_openUTS46(UIDNA_NONTRANSITIONAL_TO_ASCII, &status), uidna_close);
  std::array<char, 256> ascii{};
  UIDNAInfo info = UIDNA_INFO_INITIALIZER;
  uidna_nameToASCII_UTF8(idna.get(), host.c_str(), -1, ascii.data(), ascii.size() - 1, &info,
                         &status);
  return U_SUCCESS(status) && info.errors == 0 ? ascii.data() : "";
}

// libcurl's own parser, so that what is judged here is what it goes on to request.
class Parser {
 public:
  // A relative URL is taken from the one before.
  OrRejection<void> MoveTo(std::string_view text) {
    const OrRejection<std::string> encoded = Encode(text);
    if (!encoded) return std::unexpected(encoded.error());
    return Set(CURLUPART_URL, *encoded);
  }

  OrRejection<Url> Finish() {
    const std::string scheme = Get(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") {
      return BadUrl(Formatted("{}: is neither HTTP nor HTTPS", scheme));
    }
    std::string host = Get(CURLUPART_HOST);
    if (!std::ranges::all_of(host, absl::ascii_isascii)) {
      const std::string ascii = ToAscii(host);
      if (ascii.empty() || !Set(CURLUPART_HOST, ascii)) return BadUrl("the host name is not valid");
      host = ascii;
    }
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    return Url{.text = Get(CURLUPART_URL, CURLU_GET_EMPTY),
               .host = absl::AsciiStrToLower(host),
               .port = Get(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT)};
  }

 private:
  OrRejection<void> Set(CURLUPart part, const std::string& value) {
    const CURLUcode code = curl_url_set(url_.get(), part, value.c_str(), 0);
    if (code != CURLUE_OK) return BadUrl(curl_url_strerror(code));
    return {};
  }

  std::string Get(CURLUPart part, unsigned flags = 0) const {
    char* value = nullptr;
    curl_url_get(url_.get(), part, &value, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(value, curl_free);
    return value != nullptr ? value : "";
  }

  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

}  // namespace

bool IsHttpUrl(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::StartsWithIgnoreCase(text, "http://") ||
         absl::StartsWithIgnoreCase(text, "https://");
}

OrRejection<Url> ParseUrl(std::string_view text) {
  Parser parser;
  return parser.MoveTo(text).and_then([&] { return parser.Finish(); });
}

OrRejection<Url> ResolveUrl(const std::string& base, std::string_view location) {
  Parser parser;
  return parser.MoveTo(base).and_then([&] { return parser.MoveTo(location); }).and_then([&] {
    return parser.Finish();
  });
}

}  // namespace joist::storage
