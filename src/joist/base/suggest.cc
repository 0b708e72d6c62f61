#include "joist/base/suggest.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "joist/base/format.h"

namespace joist {
namespace {

constexpr std::size_t kLongestCompared = 100;
constexpr std::size_t kMostListed = 60;

// Letter case and separators do not count.
std::string Folded(std::string_view name) {
  std::string folded;
  for (const char c : name.substr(0, kLongestCompared)) {
    if (c == '_' || c == '-' || c == ' ') continue;
    folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c + 'a' - 'A') : c;
  }
  return folded;
}

// The insertions, deletions, changes and swaps of neighbours that turn one into the other.
std::size_t Edits(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, old);
    std::swap(old, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string Suggest(std::string_view name, std::span<const std::string> names) {
  if (names.empty()) return "there are none to choose from";
  const std::string wanted = Folded(name);
  const auto distance = [&](const std::string& other) { return Edits(wanted, Folded(other)); };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (distance(nearest) <= (wanted.size() + 1) / 3) {
    return Formatted("did you mean \"{}\"?", nearest);
  }
  std::string list;
  for (const std::string& other : names.first(std::min(names.size(), kMostListed))) {
    list += (list.empty() ? "the choices are " : ", ") + other;
  }
  return names.size() > kMostListed ? list + " and more" : list;
}

}  // namespace joist
