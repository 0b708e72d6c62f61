#include "joist/cli/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <concepts>
#include <ranges>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/launch/flags.h"

namespace joist::cli {
namespace {

constexpr std::size_t kColumn = 23;  // Where descriptions start, as in PipelineOptionsHelp.

bool IsFlag(std::string_view argument) { return argument.size() > 1 && argument[0] == '-'; }

std::string NameOf(const std::string& argument) { return argument.substr(0, argument.find('=')); }

// CLI11 would take 010 for 8, and 2,5 for 25.
template <typename T>
T ParseNumber(const std::string& flag, const std::string& text) {
  T number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number) == std::from_chars_result{end}) return number;
  throw UsageError(Formatted("{} takes {}, not \"{}\"", flag,
                             std::integral<T> ? "a whole number" : "a number such as 0.5", text));
}

// Else a forgotten value would swallow the next flag.
std::string RefuseFlagAsValue(const std::string& flag, const std::string& value) {
  if (value.starts_with("--")) throw UsageError(flag + " needs a value");
  return "";
}

}  // namespace

struct Flags::Parser {
  template <typename T>
  CLI::Option* Declare(const std::string& names, T& field, std::string help) {
    const std::string flag = names.substr(names.rfind(',') + 1);
    CLI::Option* option = nullptr;
    const char* placeholder = "TEXT";
    if constexpr (std::same_as<T, bool>) {
      return app.add_flag(names, field, std::move(help));
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {
      option = app.add_option(names, field, std::move(help))->allow_extra_args(!IsFlag(flag));
    } else if constexpr (std::same_as<T, std::string>) {
      if (!field.empty()) help += " [" + field + ']';
      option = app.add_option(names, field, std::move(help));
    } else {
      using Number = std::conditional_t<std::is_arithmetic_v<T>, T, std::int64_t>;
      if constexpr (std::is_arithmetic_v<T>) {
        if (field != 0) help += Formatted(" [{}]", field);
      }
      const auto set = [&field, flag](const auto& text) {
        field = ParseNumber<Number>(flag, text);
      };
      option = app.add_option_function<std::string>(names, set, std::move(help));
      placeholder = std::integral<Number> ? "N" : "X";
    }
    if (!IsFlag(flag)) return option;
    if constexpr (!std::same_as<T, std::vector<std::string>>) option->take_last();
    option->check([flag](const std::string& value) { return RefuseFlagAsValue(flag, value); });
    return option->option_text(placeholder);
  }

  CLI::Option* Add(const std::string& names, Target target, const std::string& help) {
    if (IsFlag(names)) known.push_back(names.substr(names.rfind(',') + 1));
    return std::visit([&](auto* field) { return Declare(names, *field, help); }, target);
  }

  // Gives a flag the one spelling that CLI11 knows.
  void Respell(std::string& argument) const {
    if (!IsFlag(argument)) return;
    const std::string name = NameOf(argument);
    const auto found = std::ranges::find(known, CanonicalFlag(name), CanonicalFlag);
    if (found != known.end()) argument.replace(0, name.size(), *found);
  }

  std::string AdviceOn(const std::string& flag) const {
    const std::string wanted = CanonicalFlag(flag);
    for (const auto& [names, advice] : foreign) {
      for (const auto name : std::views::split(names, ' ')) {
        if (CanonicalFlag(std::string_view(name)) == wanted) return std::string(advice);
      }
    }
    std::vector<std::string> all = known;
    all.append_range(of_pipeline);
    const std::string nearest = Suggest(flag, all);
    return nearest.ends_with('?') ? nearest : see_help;
  }

  // All at once, since a command line from another tool has many.
  void RefuseLeftovers() const {
    std::vector<std::string> flags;
    const std::vector<std::string> left = app.remaining();
    for (const std::string& argument : left) {
      if (IsFlag(argument) && argument != "--") flags.push_back(NameOf(argument));
    }
    if (flags.size() == 1) {
      throw UsageError(Formatted("{} has no flag {}", app.get_name(), flags[0]),
                       {.help = AdviceOn(flags[0])});
    }
    if (!flags.empty()) {
      std::string message = app.get_name() + " does not have these flags:";
      for (const std::string& flag : flags)
        message += Formatted("\n  {}: {}", flag, AdviceOn(flag));
      throw UsageError(message);
    }
    for (const std::string& argument : left) {
      if (argument == "--") continue;
      throw UsageError(Formatted("\"{}\" is one argument too many", argument), {.help = usage});
    }
  }

  CLI::App app;
  std::string usage;
  std::string see_help;
  std::string footer;
  std::string page;
  std::vector<std::string> known;
  std::vector<std::string> of_pipeline;  // Flags that are taken before CLI11 sees them.
  std::vector<const CLI::Option*> required;
  std::span<const ForeignFlag> foreign;
};

Flags::Flags(const std::string& command, const std::string& description, const std::string& page)
    : parser_(std::make_unique<Parser>()) {
  parser_->usage = "usage: " + command;
  parser_->see_help = Formatted("see {} --help", command);
  parser_->page = page;
  CLI::App& app = parser_->app;
  app.name(command);
  app.description(description + '.');
  app.allow_extras();
  app.get_help_ptr()->group("");
  app.option_defaults()->group("Flags");
  const auto format = app.get_formatter();
  format->label("POSITIONALS", "Arguments");
  format->column_width(kColumn);
  format->long_option_alignment_ratio(2.5F / kColumn);
  format->right_column_width(100 - kColumn);
  format->enable_option_type_names(false);
  format->enable_description_formatting(false);
  format->enable_footer_formatting(false);
}

Flags::~Flags() = default;

void Flags::Add(const std::string& names, Target target, const std::string& help) {
  parser_->Add(names, target, help);
  if (!IsFlag(names)) parser_->usage += " [" + names + ']';
}

void Flags::Require(const std::string& names, Target target, const std::string& help) {
  const CLI::Option* option = parser_->required.emplace_back(parser_->Add(names, target, help));
  parser_->usage += ' ' + option->get_name();
  if (IsFlag(names)) parser_->usage += " PATH";
  if (std::holds_alternative<std::vector<std::string>*>(target)) parser_->usage += "...";
  if (IsFlag(names)) parser_->app.get_option(option->get_name())->option_text("PATH");
}

void Flags::AddSetting(const std::string& group, std::string name, Target target,
                       const char* help) {
  std::ranges::replace(name, '_', '-');
  CLI::Option* option = parser_->Add("--" + name, target, help)->group(group);
  if (name.ends_with("columns")) option->delimiter(',');
}

void Flags::Advise(std::span<const ForeignFlag> foreign) { parser_->foreign = foreign; }

void Flags::SetFooter(std::string_view text) {
  parser_->footer = Formatted("{}{}\n", text, text.ends_with('\n') ? "" : "\n");
}

bool Flags::Parse(Arguments arguments, PipelineOptions& options) {
  Arguments own = ParsePipelineOptions(std::move(arguments), options);
  for (std::string name : PipelineOptionNames()) {
    std::ranges::replace(name, '_', '-');
    parser_->of_pipeline.push_back("--" + name);
  }
  return Parse(std::move(own));
}

bool Flags::Parse(Arguments arguments) {
  Parser& parser = *parser_;
  for (std::string& argument : arguments) {
    if (argument == "--") break;
    parser.Respell(argument);
  }
  const std::string last = arguments.empty() ? "" : arguments.back();
  std::ranges::reverse(arguments);  // CLI11 takes them last first.
  parser.usage += " [FLAG...]";
  parser.app.usage(parser.usage);
  parser.app.footer(Formatted("{}Manual: docs/{}.md", parser.footer, parser.page));
  try {
    parser.app.parse(arguments);
  } catch (const CLI::Success&) {
    std::string help = parser.app.help();
    for (std::size_t at = 0; (at = help.find("\n\n\n")) != std::string::npos;) help.erase(at, 1);
    std::fputs(help.c_str(), stdout);
    return false;
  } catch (const CLI::ArgumentMismatch&) {
    throw UsageError(last + " needs a value");
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(), {.help = parser.see_help});
  }
  parser.RefuseLeftovers();
  for (const CLI::Option* option : parser.required) {
    if (option->empty())
      throw UsageError(option->get_name() + " is needed", {.help = parser.usage});
  }
  return true;
}

}  // namespace joist::cli
