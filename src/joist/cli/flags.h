#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <concepts>
#include <string>
#include <vector>

#include "joist/model/settings.h"

namespace joist::cli {

// Gives a command one flag for each field of a settings struct: `min_size` becomes --min-size.
template <typename Settings>
void AddFlags(CLI::App& command, const std::string& group, Settings& settings) {
  ForEachSetting(settings, [&]<typename T>(std::string_view name, T& field, const char* help) {
    std::string flag = "--" + std::string(name);
    std::ranges::replace(flag, '_', '-');
    CLI::Option* option = nullptr;
    if constexpr (std::same_as<T, bool>) {
      option = command.add_flag(flag, field, help);
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {
      option = command.add_option(flag, field, help)->allow_extra_args(false)->type_name("TEXT");
      if (name.ends_with("columns")) option->delimiter(',');
    } else {
      option = command.add_option(flag, field, help)->take_last();
      if (field != T()) option->capture_default_str();
    }
    option->group(group);
  });
}

}  // namespace joist::cli
