#pragma once

#include <string>
#include <string_view>

#include "joist/base/rejection.h"

namespace joist::storage {

// Whether `text` starts with http:// or https://, in any letter case and after any white space.
bool IsHttpUrl(std::string_view text);

// An HTTP or HTTPS URL, ready to be requested.
struct Url {
  std::string text;  // In ASCII, without a fragment.
  std::string host;  // In lower case. An IP address is in its usual form, without brackets.
  std::string port;  // Empty when it is the scheme's own.
};

// Encodes spaces and non-ASCII bytes, and leaves what is encoded already. Anything but HTTP and
// HTTPS is a `bad_url`, and so is a control character, except as white space at either end.
OrRejection<Url> ParseUrl(std::string_view text);

// Where a redirect from `base` leads. `location` may be relative.
OrRejection<Url> ResolveUrl(const std::string& base, std::string_view location);

}  // namespace joist::storage
