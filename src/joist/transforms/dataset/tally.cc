#include "joist/transforms/dataset/tally.h"

#include <algorithm>
#include <functional>

#include "joist/base/units.h"

namespace joist::dataset {

std::int64_t Total(const Tally& tally) {
  std::int64_t total = 0;
  for (const auto& [name, count] : tally) total += count;
  return total;
}

void Add(const Tally& from, Tally& to) {
  for (const auto& [name, count] : from) to[name] += count;
}

std::vector<std::pair<std::string, std::int64_t>> LargestFirst(const Tally& tally) {
  std::vector<std::pair<std::string, std::int64_t>> entries(tally.begin(), tally.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  return entries;
}

std::string Describe(const Tally& tally) {
  std::string text;
  for (const auto& [name, count] : LargestFirst(tally)) {
    text += (text.empty() ? "" : ", ") + name + " " + FormatCount(count);
  }
  return text;
}

}  // namespace joist::dataset
