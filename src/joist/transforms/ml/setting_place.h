#pragma once

#include <string>
#include <utility>
#include <vector>

#include "joist/base/setting_error.h"

namespace joist::ml {

// Calls `check`, and blames the UsageError that it throws on the setting at `path`.
template <typename Check>
auto InSetting(std::vector<std::string> path, const Check& check) {
  try {
    return check();
  } catch (const UsageError& error) {
    throw SettingError(std::move(path), error.message(), error.details());
  }
}

}  // namespace joist::ml
