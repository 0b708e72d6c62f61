#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "joist/transforms/dataset/tally.h"

namespace joist::dataset {

// Keeps rows by the name of their licence, in any letter case and with any spaces around.
class LicenseFilter {
 public:
  // With no names, it keeps everything.
  explicit LicenseFilter(const std::vector<std::string>& names);

  bool Keeps(std::string_view license);

  // Warns of each name that no row had, since it may be misspelt.
  void WarnOfUnusedNames() const;

 private:
  Tally wanted_;
  Tally others_;  // The first few.
};

}  // namespace joist::dataset
