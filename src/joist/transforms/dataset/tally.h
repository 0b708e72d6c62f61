#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace joist::dataset {

// A number for each of some names, such as rows by cause.
using Tally = std::map<std::string, std::int64_t>;

std::int64_t Total(const Tally& tally);
void Add(const Tally& from, Tally& to);
std::vector<std::pair<std::string, std::int64_t>> LargestFirst(const Tally& tally);

// Such as "http_404 12, timeout 3".
std::string Describe(const Tally& tally);

}  // namespace joist::dataset
