#include "joist/mount/flags.h"

#include <absl/strings/str_split.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/mount/flag_table.h"

namespace joist::mount {
namespace {

// Options of fstab that are for mount(8) and not for us.
constexpr auto kForMount =
    std::to_array<std::string_view>({"defaults", "user", "users", "nouser", "auto", "noauto",
                                     "nofail", "_netdev", "no_netdev", "comment"});

// What one source of settings says.
struct Choices {
  struct Value {
    std::string text;
    std::string spelling;  // For messages.
  };

  void AddOptions(const std::string& options);
  void AddConfig(const YAML::Node& node, const std::string& key, const std::string& file);

  std::map<const Flag*, Value> values;
  std::vector<std::string> options;  // For FUSE.
  std::string config_file;
};

std::string Dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

const Flag* Find(std::string_view Flag::* field, std::string_view text) {
  const auto found = std::ranges::find(AllFlags(), text, field);
  return found == AllFlags().end() ? nullptr : &*found;
}

std::string HelpForUnknown(std::string_view Flag::* field, std::string_view text) {
  std::string close = Suggest(text, AllFlags() | std::views::transform(field));
  if (close.starts_with("did you mean")) return close;
  return "joist mount --help lists what it has, and docs/moving-from-gcsfuse.md what to remove";
}

// As in fstab, an option may be a flag.
void Choices::AddOptions(const std::string& list) {
  for (const std::string_view option : absl::StrSplit(list, ',', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(option, absl::MaxSplits('=', 1));
    const auto& [name, text] = parts;
    if (const Flag* flag = Find(&Flag::name, Dashed(name))) {
      values[flag] = {option.contains('=') || !flag->value.empty() ? text : "true", "-o " + name};
    } else if (Dashed(name) == "config-file") {
      config_file = text;
    } else if (!std::ranges::contains(kForMount, name) && !name.starts_with("x-")) {
      options.emplace_back(option);
    }
  }
}

void Choices::AddConfig(const YAML::Node& node, const std::string& key, const std::string& file) {
  const std::string at = Formatted("{}:{}", file, node.Mark().line + 1);
  const bool is_section = key.empty() || std::ranges::any_of(AllFlags(), [&](const Flag& flag) {
                            return flag.key.starts_with(key + ".");
                          });
  const Flag* flag = Find(&Flag::key, key);
  if (node.IsMap() && (is_section || (flag == nullptr && !key.contains('.')))) {
    for (const auto& entry : node) {
      AddConfig(entry.second, (key.empty() ? "" : key + ".") + entry.first.as<std::string>(), file);
    }
  } else if (key == "file-system.fuse-options") {
    if (node.IsScalar()) AddOptions(node.Scalar());
    for (const auto& option : node) AddOptions(option.as<std::string>());
  } else if (flag != nullptr && node.IsScalar()) {
    values[flag] = {node.Scalar(), Formatted("{} in {}", key, at)};
  } else if (flag == nullptr && !is_section) {
    throw UsageError(Formatted("joist mount has no setting \"{}\"", key),
                     {.at = at, .help = HelpForUnknown(&Flag::key, key)});
  } else if (!node.IsNull()) {
    throw UsageError(is_section ? "settings are expected here, each as \"name: value\""
                                : Formatted("\"{}\" takes one value", key),
                     {.at = at});
  }
}

Choices ReadConfigFile(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw UsageError(Formatted("the config file {} is a folder", path));
  }
  Choices choices;
  try {
    if (!path.empty()) choices.AddConfig(YAML::LoadFile(path), "", path);
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    throw UsageError(Formatted("cannot read the config file {}", path), {.cause = error.what()});
  }
  return choices;
}

// Returns false when help is asked for.
bool ReadArguments(const std::vector<std::string>& arguments, Choices& choices,
                   std::vector<std::string>& places) {
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string& argument = *next++;
    if (argument == "--") {
      places.insert(places.end(), next, arguments.end());
      break;
    }
    if (!argument.starts_with('-')) {
      places.push_back(argument);
      continue;
    }
    // As in Go, one dash is as good as two.
    const std::string spelling = argument.substr(0, argument.find('='));
    const std::string name = Dashed(spelling.substr(spelling.starts_with("--") ? 2 : 1));
    if (name == "help" || name == "h") return false;
    const Flag* flag = Find(&Flag::name, name);
    if (flag == nullptr && name != "o" && name != "config-file") {
      throw UsageError(Formatted("joist mount has no flag {}", spelling),
                       {.help = HelpForUnknown(&Flag::name, name)});
    }
    std::string text = "true";
    if (argument.contains('=')) {
      text = argument.substr(spelling.size() + 1);
    } else if (flag == nullptr || !flag->value.empty()) {
      if (next == arguments.end()) throw UsageError(Formatted("{} needs a value", spelling));
      text = *next++;
    }
    if (flag != nullptr) {
      choices.values[flag] = {text, spelling};
    } else if (name == "o") {
      choices.AddOptions(text);
    } else {
      choices.config_file = text;
    }
  }
  return true;
}

void SetPlaces(Settings& settings, const std::vector<std::string>& places) {
  if (places.empty() || places.size() > 2 || places.back().empty()) {
    throw UsageError("joist mount takes a bucket and a folder, or only a folder for all buckets",
                     {.help = "see joist mount --help"});
  }
  settings.folder = std::filesystem::absolute(places.back());
  if (places.size() == 1 || places.front() == "_") return;
  std::string_view bucket = places.front();
  if (bucket.starts_with("gs://")) bucket.remove_prefix(5);
  if (bucket.ends_with('/')) bucket.remove_suffix(1);
  if (const std::string_view fault = storage::BucketNameFault(bucket); !fault.empty()) {
    throw UsageError(Formatted("\"{}\" is not the name of a bucket", places.front()),
                     {.cause = std::string(fault),
                      .help = bucket.contains('/') ? "--only-dir mounts a part of a bucket" : ""});
  }
  settings.bucket = bucket;
}

}  // namespace

std::optional<Settings> ParseFlags(const std::vector<std::string>& arguments) {
  Choices typed;
  std::vector<std::string> places;
  if (!ReadArguments(arguments, typed, places)) return std::nullopt;
  Choices all = ReadConfigFile(typed.config_file);
  for (const auto& [flag, value] : typed.values) all.values[flag] = value;
  all.options.insert(all.options.end(), typed.options.begin(), typed.options.end());

  Settings settings;
  SetPlaces(settings, places);
  // The map is in the order of the table, which starts with the profile.
  for (const auto& [flag, value] : all.values) {
    try {
      flag->apply(settings, value.text);
    } catch (const UsageError& error) {
      throw UsageError(Formatted("{} cannot be \"{}\"", value.spelling, value.text),
                       {.cause = error.message()});
    }
  }
  for (const std::string& option : all.options) {
    // mount(8) adds "rw" by itself, which must not undo a config file's "ro".
    if (option == "ro") settings.read_only = true;
    if (option != "ro" && option != "rw") settings.fuse_options.push_back(option);
  }
  if (settings.cache_dir.empty() && settings.cache_bytes != kUnlimited &&
      settings.cache_bytes > 0) {
    throw UsageError("--file-cache-max-size-mb needs --cache-dir");
  }
  settings.negative_ttl = std::min(settings.negative_ttl, settings.metadata_ttl);
  return WithMachineDefaults(std::move(settings));
}

std::vector<std::string> FlagsOfMountHelper(const std::vector<std::string>& arguments) {
  std::vector<std::string> flags;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    if (*next == "-t" && next + 1 != arguments.end()) {
      ++next;
    } else if (*next != "-n" && *next != "-s" && *next != "-v") {
      flags.push_back(*next);
    }
  }
  // mount(8) makes a path of the source when the current folder has something of that name.
  if (!flags.empty() && flags.front().starts_with('/')) {
    flags.front() = std::filesystem::path(flags.front()).filename();
  }
  return flags;
}

std::string FlagsHelp() {
  std::string help =
      "Show a Cloud Storage bucket as a folder, with gcsfuse's flags.\n\n"
      "usage: joist mount [FLAG...] [BUCKET] DIR\n\n"
      "Without a bucket, DIR/NAME is the bucket NAME. To end a mount: fusermount3 -u DIR\n";
  const auto add = [&](const std::string& flag, std::string_view text) {
    help += flag.size() < 34 ? Formatted("\n  {:<34}{}", flag, text)
                             : Formatted("\n  {}\n  {:<34}{}", flag, "", text);
  };
  add("-o OPTIONS", "ro, allow_other and FUSE's other options");
  add("--config-file FILE", "gcsfuse's YAML file; flags override it");
  for (const Flag& flag : AllFlags()) add(Formatted("--{} {}", flag.name, flag.value), flag.help);
  return help;
}

}  // namespace joist::mount
