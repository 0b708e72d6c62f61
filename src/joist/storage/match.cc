// Match(): from a file, a folder or a glob to files, on any FileSystem.

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"

namespace joist::storage {
namespace {

constexpr std::size_t kMaxAlternatives = 10'000;

// Replaces the first innermost "{a,b}" by each of its choices. Empty when there is none.
std::vector<std::string> ExpandOneBrace(const std::string& pattern) {
  for (auto open = pattern.find('{'); open != std::string::npos;
       open = pattern.find('{', open + 1)) {
    const std::size_t close = pattern.find_first_of("{}", open + 1);
    if (close == std::string::npos || pattern[close] == '{') continue;
    const std::string choices = pattern.substr(open + 1, close - open - 1);
    if (!choices.contains(',')) continue;
    std::vector<std::string> patterns;
    for (const auto choice : std::views::split(choices, ',')) {
      patterns.push_back(pattern);
      patterns.back().replace(open, close - open + 1, std::string_view(choice));
    }
    return patterns;
  }
  return {};
}

std::vector<std::string> ExpandBraces(const std::string& pattern) {
  std::vector<std::string> done;
  for (std::vector pending = {pattern}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const std::vector<std::string> choices = ExpandOneBrace(next);
    if (choices.empty()) done.push_back(next);
    pending.insert(pending.end(), choices.begin(), choices.end());
    if (done.size() + pending.size() > kMaxAlternatives) {
      throw UsageError(Formatted("{} has over {} alternatives", pattern, kMaxAlternatives),
                       {.help = "use * or [0-9] in place of braces"});
    }
  }
  return done;
}

class Matcher {
 public:
  explicit Matcher(FileSystem& files) : files_(files) {}

  void AddFile(const FileInfo& file) {
    if (file.is_special) throw SpecialFileError(file.path);
    if (!file.is_folder) found_.emplace(file.path, file);
  }

  void AddTree(const std::string& folder) {
    if (!FirstVisit(folder, "")) return;
    std::vector<FileInfo> entries = Entries(folder);
    std::erase_if(entries, [](const FileInfo& entry) { return StartsWithAny(entry, "._"); });
    ListAhead(entries);
    for (const FileInfo& entry : entries) {
      if (entry.is_folder) AddTree(entry.path);
      AddFile(entry);
    }
  }

  // Adds the matches of `pattern`, which has no braces, inside `folder`.
  void AddGlob(const std::string& folder, const std::string& pattern) {
    const std::size_t wildcard = pattern.find_first_of("*?[");
    if (wildcard == std::string::npos) {
      if (const auto file = files_.Stat(JoinPath(folder, pattern))) AddFile(*file);
      return;
    }
    const std::size_t start = pattern.rfind('/', wildcard) + 1;
    const std::size_t end = pattern.find('/', wildcard);
    const std::string parent = JoinPath(folder, pattern.substr(0, start));
    const std::string name = pattern.substr(start, end - start);
    const std::string rest = end == std::string::npos ? "" : pattern.substr(end + 1);
    if (name == "**") {
      AddAtAnyDepth(parent, rest.empty() ? "*" : rest);
    } else if (name.starts_with("**") && rest.empty()) {
      AddAtAnyDepth(parent, "*" + name.substr(std::min(name.find_first_not_of('*'), name.size())));
    } else {
      AddNamed(parent, name, rest);
    }
  }

  std::vector<FileInfo> Found() const { return {std::from_range, std::views::values(found_)}; }

 private:
  void AddNamed(const std::string& folder, const std::string& name, const std::string& rest) {
    for (const FileInfo& entry : Entries(folder, name.substr(0, name.find_first_of("*?[\\")))) {
      const std::string base = BaseName(entry.path);
      if (base != name && fnmatch(name.c_str(), base.c_str(), FNM_PERIOD) != 0) continue;
      if (rest.empty()) {
        AddFile(entry);
      } else if (entry.is_folder) {
        AddGlob(entry.path, rest);
      }
    }
  }

  void AddAtAnyDepth(const std::string& folder, const std::string& pattern) {
    if (!FirstVisit(folder, pattern)) return;
    std::vector<FileInfo> entries = Entries(folder);
    listed_[JoinPath(folder, "")] = entries;
    AddGlob(folder, pattern);
    listed_.erase(JoinPath(folder, ""));
    std::erase_if(entries, [](const FileInfo& entry) { return StartsWithAny(entry, "."); });
    ListAhead(entries);
    for (const FileInfo& entry : entries) {
      if (entry.is_folder) AddAtAnyDepth(entry.path, pattern);
    }
  }

  static bool StartsWithAny(const FileInfo& entry, std::string_view marks) {
    return marks.contains(BaseName(entry.path).front());
  }

  // At least the entries whose names start with `stem`.
  std::vector<FileInfo> Entries(const std::string& folder, std::string_view stem = "") {
    auto known = listed_.extract(JoinPath(folder, ""));
    return known ? std::move(known.mapped()) : files_.ListStartingWith(folder, stem);
  }

  // Lists the folders among `entries` side by side, where waiting for each in turn would be slow.
  void ListAhead(std::span<const FileInfo> entries) {
    if (entries.empty() || CallsAtOnce(entries.front().path) == 1) return;
    std::vector<decltype(listed_)::iterator> folders;
    for (const FileInfo& entry : entries) {
      if (entry.is_folder) folders.push_back(listed_.try_emplace(JoinPath(entry.path, "")).first);
    }
    InParallel(folders.size(), CallsAtOnce(entries.front().path),
               [&](std::size_t i) { folders[i]->second = files_.List(folders[i]->first); });
  }

  // Links can lead to a folder twice, or in a circle.
  bool FirstVisit(const std::string& folder, const std::string& pattern) {
    return visited_.emplace(CanonicalPath(folder), pattern).second;
  }

  FileSystem& files_;
  std::map<std::string, FileInfo> found_;
  std::map<std::string, std::vector<FileInfo>> listed_;  // And not yet asked for.
  std::set<std::pair<std::string, std::string>> visited_;
};

}  // namespace

std::vector<FileInfo> Match(const std::string& pattern, bool allow_empty) {
  FileSystem& files = FileSystemFor(pattern);
  Matcher matcher(files);
  const std::optional<FileInfo> literal = files.Stat(pattern);
  if (!literal) {
    for (const std::string& glob : ExpandBraces(pattern)) matcher.AddGlob("", glob);
  } else if (literal->is_folder) {
    matcher.AddTree(pattern);
  } else {
    matcher.AddFile(*literal);
  }
  std::vector<FileInfo> found = matcher.Found();
  if (!found.empty() || allow_empty) return found;
  if (literal) {
    throw UsageError(Formatted("the folder {} holds no files", pattern),
                     {.help = R"(names that start with "." or "_" are passed over)"});
  }
  const bool is_glob = pattern.find_first_of("*?[{") != std::string::npos;
  throw UsageError((is_glob ? "no file matches " : "no such file or folder: ") + pattern);
}

}  // namespace joist::storage
