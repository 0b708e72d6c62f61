#include "joist/base/page.h"

#include <inja/inja.hpp>

namespace joist {
namespace {

constexpr unsigned char kHead[] = {
#embed "page.html"
};

}  // namespace

std::string RenderPage(std::span<const unsigned char> body, std::string_view data) {
  std::string page(std::begin(kHead), std::end(kHead));
  page.append(body.begin(), body.end()).append("</html>\n");
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_trim_blocks(true);
  return environment.render(page, inja::json::parse(data));
}

std::string Shorten(const std::string& text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  std::size_t end = most_bytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "…";
}

}  // namespace joist
