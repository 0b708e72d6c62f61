#include "joist/workflow/run/host_program.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "joist/base/child_process.h"
#include "joist/base/units.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"

namespace joist::workflow {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr Names kScriptEndings = {".py", ".sh", ".bash", ".R",  ".r",
                                  ".jl", ".js", ".pl",   ".rb", ".jar"};
constexpr Names kShells = {"sh", "bash", "dash", "zsh", "ash", "ksh"};
// The starts of names that matter whether or not a command mentions them.
constexpr Names kSettings = {
    "PYTHON", "LD_", "LC_ALL", "LANG", "TZ", "CLASSPATH", "STORAGE_EMULATOR_HOST"};
// These differ between two runs that are alike. What PATH finds is covered by the programs.
constexpr Names kVolatile = {"_", "SHLVL", "OLDPWD", "PATH"};
constexpr std::uint64_t kLargestScript = kMiB;

auto Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\r\n\"'`;|&()<>=,"), absl::SkipEmpty());
}

bool IsFile(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

bool IsShell(std::string_view program) {
  return std::ranges::contains(kShells, storage::BaseName(program));
}

// Whether `name` stands in `text` with no letter, digit or underscore beside it.
bool Mentions(std::string_view text, std::string_view name) {
  const auto is_word = [&](std::size_t at) {
    return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
  };
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos; ++at) {
    if (!is_word(at - 1) && !is_word(at + name.size())) return true;
  }
  return false;
}

class Inspector {
 public:
  explicit Inspector(const std::map<std::string, std::string>& environment)
      : search_{.arguments = {""}, .environment = environment} {
    const auto declared = environment.find("PYTHONPATH");
    const char* path =
        declared != environment.end() ? declared->second.c_str() : std::getenv("PYTHONPATH");
    if (path != nullptr) AddModuleRoots(path);
  }

  HostProgram Inspect(const std::vector<std::string>& command) {
    for (std::size_t i = 0; i < command.size(); ++i) {
      const std::string& argument = command[i];
      texts_ += argument + '\n';
      const bool is_script = i >= 2 && command[i - 1].starts_with('-') &&
                             command[i - 1].ends_with('c') && IsShell(command[i - 2]);
      // Such as the tool in `env tool` or `timeout 60 tool`.
      if (i == 0 || (i < 4 && !argument.contains(' ') && !argument.starts_with('-')))
        AddProgram(argument);
      if (i >= 1 && command[i - 1] == "-m") AddModule(argument);
      if (argument.contains(' ')) AddWord(argument, /*is_whole=*/true);
      ScanWords(argument, is_script, /*is_command=*/true);
      ScanImports(argument, ".");
    }
    AddVariables();
    return std::move(found_);
  }

 private:
  void ScanWords(std::string_view text, bool is_shell, bool is_command) {
    std::string_view previous;
    for (const std::string_view word : Words(text)) {
      if (is_shell && previous == "cd") AddFolder(std::string(word));
      if (previous == "PYTHONPATH") AddModuleRoots(word);
      if (is_shell && previous == "-m") AddModule(word);
      const bool is_new = seen_.emplace(word).second;
      if (is_shell && absl::ascii_isalpha(word[0]) && !word.contains('/') && is_new)
        AddProgram(word);
      if (is_new && (is_command || word.find_first_of("./") != std::string_view::npos)) {
        AddWord(std::string(word), word.size() == text.size());
      }
      previous = word;
    }
  }

  void AddProgram(std::string_view name) {
    search_.arguments[0] = name;
    if (const std::optional<std::string> file = FindProgram(search_)) AddCode(*file);
  }

  void AddFolder(const std::string& folder) {
    if (!IsFolder(folder) || !folders_.insert(folder).second) return;
    module_roots_.insert(folder);
    seen_.clear();
  }

  void AddModuleRoots(std::string_view list) {
    for (const std::string_view root : absl::StrSplit(list, ':', absl::SkipEmpty())) {
      module_roots_.emplace(root);
    }
  }

  void AddWord(const std::string& word, bool is_whole) {
    if (word.starts_with('-')) return;
    // In "$HERE/tool.sh" and "$(dirname $0)/tool.sh", the folder is most likely the script's.
    const bool is_anchored = word.starts_with('$') || word.starts_with('/');
    const std::string rest = is_anchored ? word.substr(word.find('/') + 1) : word;
    if (rest.find_first_of("${}\n") != std::string::npos) return;
    if (!is_whole && word.find_first_of("./") == std::string::npos) return;
    if (!word.starts_with('$')) AddPath(word);
    for (const std::string& folder : std::set(folders_)) {
      if (const std::string path = storage::JoinPath(folder, rest); IsFile(path)) AddPath(path);
    }
  }

  void AddPath(const std::string& path) {
    const auto ends = [&](std::string_view ending) { return path.ends_with(ending); };
    if (IsFile(path) &&
        (std::ranges::any_of(kScriptEndings, ends) || access(path.c_str(), X_OK) == 0)) {
      AddCode(path);
    } else if (path.rfind('/') != 0) {  // A folder such as /tmp is no input.
      found_.paths.insert(path);
    }
  }

  void AddModule(std::string_view dotted) {
    for (const std::string& root : std::set(module_roots_)) AddModule(root, dotted);
  }

  // With the packages that it lies in.
  void AddModule(std::string path, std::string_view dotted) {
    for (; dotted.starts_with(".."); dotted.remove_prefix(1)) path += "/..";
    for (const std::string_view name : absl::StrSplit(dotted, '.', absl::SkipEmpty())) {
      path = storage::JoinPath(path, name);
      if (IsFile(path + ".py")) AddCode(path + ".py");
      if (!IsFolder(path)) return;
      if (IsFile(path + "/__init__.py")) AddCode(path + "/__init__.py");
    }
    if (IsFile(path + "/__main__.py")) AddCode(path + "/__main__.py");
  }

  void AddCode(const std::string& path) {
    const std::string normal = std::filesystem::path(path).lexically_normal();
    if (!found_.code.insert(normal).second || access(path.c_str(), R_OK) != 0) return;
    const auto file = storage::LocalFiles().Open(path);
    std::string text(2, '\0');
    file->ReadAt(0, text);
    if (file->size() > kLargestScript || text == "\177E" || text == "PK") return;
    text.resize(file->size());
    file->ReadAt(0, text);
    texts_ += text + '\n';
    const std::string_view first_line = std::string_view(text).substr(0, text.find('\n'));
    const bool has_interpreter = first_line.starts_with("#!");
    if (has_interpreter) ScanWords(first_line.substr(2), /*is_shell=*/true, /*is_command=*/false);
    if (path.ends_with(".py") || (has_interpreter && first_line.contains("python"))) {
      if (!std::exchange(has_script_, true)) module_roots_.insert(storage::ParentPath(path));
      ScanImports(text, storage::ParentPath(path));
    } else if (path.ends_with("sh") || (has_interpreter && first_line.ends_with("sh"))) {
      if (text.contains("dirname") || text.contains("%/*")) AddFolder(storage::ParentPath(path));
      ScanWords(text, /*is_shell=*/true, /*is_command=*/false);
    }
  }

  // Every word of a statement that imports is tried as a module. Only those that exist count.
  void ScanImports(std::string_view source, const std::string& folder) {
    for (std::size_t at = 0; (at = source.find("import ", at)) != std::string_view::npos;) {
      const std::size_t start = source.rfind('\n', at) + 1;
      at = source.find('\n', at);
      if (const std::string_view line = source.substr(start, at - start);
          line.contains("import (") && !line.contains(')')) {
        at = source.find(')', at);
      }
      std::set<std::string> names;
      std::string package;
      std::string_view previous;
      for (const std::string_view word : Words(source.substr(start, at - start))) {
        if (std::exchange(previous, word) == "from") package = word;
        if (word == "from" || word == "import") continue;
        names.emplace(word);
        if (!package.empty())
          names.insert(package + (package.ends_with('.') ? "" : ".") + std::string(word));
      }
      for (const std::string& name : names) {
        if (!module_roots_.contains(folder)) AddModule(folder, name);
        AddModule(name);
      }
    }
  }

  void AddVariables() {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const auto [name, value] =
          std::pair<std::string, std::string>(absl::StrSplit(*entry, absl::MaxSplits('=', 1)));
      const auto starts = [&](std::string_view start) { return name.starts_with(start); };
      if (name.empty() || std::ranges::contains(kVolatile, name) ||
          search_.environment.contains(name))
        continue;
      if (std::ranges::any_of(kSettings, starts) || Mentions(texts_, name))
        found_.variables[name] = value;
    }
  }

  Invocation search_;
  HostProgram found_;
  std::set<std::string, std::less<>> seen_;
  std::string texts_;
  std::set<std::string> folders_;  // Where else than here a relative path may start.
  std::set<std::string> module_roots_ = {"."};
  bool has_script_ = false;
};

}  // namespace

HostProgram HostPrograms::Inspect(const std::vector<std::string>& command,
                                  const Environment& environment) {
  const auto times_of = [](const HostProgram& program) {
    std::vector<std::filesystem::file_time_type> times;
    times.reserve(program.code.size());
    std::error_code ignored;
    for (const std::string& file : program.code) {
      times.push_back(std::filesystem::last_write_time(file, ignored));
    }
    return times;
  };
  const std::scoped_lock lock(mutex_);
  Known& known = known_[{command, environment}];
  if (known.times.empty() || known.times != times_of(known.program)) {
    known.program = Inspector(environment).Inspect(command);
    known.times = times_of(known.program);
  }
  return known.program;
}

}  // namespace joist::workflow
