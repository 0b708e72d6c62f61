#include "joist/transforms/dataset/license_filter.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "joist/base/format.h"
#include "joist/base/log.h"

namespace joist::dataset {
namespace {

constexpr std::size_t kMostOthers = 12;
constexpr std::size_t kMostNameBytes = 100;

}  // namespace

LicenseFilter::LicenseFilter(const std::vector<std::string>& names) {
  for (const std::string& name : names) wanted_.emplace(absl::StripAsciiWhitespace(name), 0);
}

bool LicenseFilter::Keeps(std::string_view license) {
  license = absl::StripAsciiWhitespace(license);
  bool keeps = wanted_.empty();
  for (auto& [name, rows] : wanted_) {
    if (!absl::EqualsIgnoreCase(name, license)) continue;
    ++rows;
    keeps = true;
  }
  if (!keeps) {
    const std::string other = Formatted("\"{}\"", license.substr(0, kMostNameBytes));
    if (others_.size() < kMostOthers || others_.contains(other)) ++others_[other];
  }
  return keeps;
}

void LicenseFilter::WarnOfUnusedNames() const {
  for (const auto& [name, rows] : wanted_) {
    if (rows > 0 || others_.empty()) continue;
    Warn(Formatted("no row has the licence \"{}\". Rows were left out for: {}", name,
                   Describe(others_)));
  }
}

}  // namespace joist::dataset
