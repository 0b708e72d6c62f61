#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace joist {

// A self-contained HTML page in Joist's style, which can run no script and load nothing. `body` is
// an inja template. `data` is a JSON object with at least a "title"; its text stays text.
std::string RenderPage(std::span<const unsigned char> body, std::string_view data);

// Cuts longer text between two characters, and adds an ellipsis.
std::string Shorten(const std::string& text, std::size_t most_bytes = 300);

}  // namespace joist
