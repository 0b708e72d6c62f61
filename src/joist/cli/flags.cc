#include "joist/cli/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <concepts>

#include "joist/base/error.h"

namespace joist::cli {

struct Flags::Parser {
  template <typename T>
  CLI::Option* Declare(const std::string& names, T& field, const std::string& help) {
    if constexpr (std::same_as<T, bool>) {
      return app.add_flag(names, field, help);
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {
      CLI::Option* option = app.add_option(names, field, help)->type_name("TEXT");
      return option->allow_extra_args(!names.starts_with('-'));
    } else {
      CLI::Option* option = app.add_option(names, field, help);
      if (names.starts_with('-')) option->take_last();
      return field == T() ? option : option->capture_default_str();
    }
  }

  CLI::Option* Add(const std::string& names, Target target, const std::string& help) {
    return std::visit([&](auto* field) { return Declare(names, *field, help); }, target);
  }

  CLI::App app;
};

Flags::Flags(const std::string& command, const std::string& description)
    : parser_(std::make_unique<Parser>()) {
  CLI::App& app = parser_->app;
  app.name(command);
  app.description(description);
  app.get_formatter()->column_width(30);
  app.get_formatter()->right_column_width(70);
  app.get_formatter()->enable_footer_formatting(false);
}

Flags::~Flags() = default;

void Flags::Add(const std::string& names, Target target, const std::string& help) {
  parser_->Add(names, target, help);
}

void Flags::Require(const std::string& names, Target target, const std::string& help) {
  parser_->Add(names, target, help)->required();
}

void Flags::AddSetting(const std::string& group, std::string name, Target target,
                       const char* help) {
  std::ranges::replace(name, '_', '-');
  CLI::Option* option = parser_->Add("--" + name, target, help)->group(group);
  if (name.ends_with("columns")) option->delimiter(',');
}

void Flags::SetFooter(const std::string& text) { parser_->app.footer(text); }

bool Flags::Parse(Arguments arguments) {
  // In a flag's name, "_" is "-". CLI11 takes its arguments last first.
  for (std::string& argument : arguments) {
    if (!argument.starts_with("--")) continue;
    std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  }
  std::ranges::reverse(arguments);
  CLI::App& app = parser_->app;
  try {
    app.parse(arguments);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(), {.help = "see " + app.get_name() + " --help"});
  }
  return true;
}

}  // namespace joist::cli
