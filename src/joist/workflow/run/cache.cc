#include "joist/workflow/run/cache.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <utility>

#include "joist/base/format.h"
#include "joist/storage/path.h"

namespace joist::workflow {
namespace {

// What is watched at a path that a task wrote to is a checksum, one of these words and a number:
constexpr std::string_view kFirst = "first";  // so many bytes of a file, to which others may add;
constexpr std::string_view kSince = "since";  // Checksums::OfMention with that time.
// Nothing has this checksum.
constexpr const char* kOverwritten = "overwritten";

std::uint64_t SizeOf(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::file_size(LocalPath(path), ignored);
}

bool MayBePath(std::string_view text, bool on_host) {
  const std::string_view scheme = storage::Scheme(text);
  if (!scheme.empty()) return scheme == "gs" || scheme == "file";
  for (const char* system : {"/dev/", "/proc/", "/sys/"}) {
    if (std::string(text).append("/").starts_with(system)) return false;
  }
  // A container does not start in this folder.
  return (on_host || text.starts_with('/')) && text.size() < PATH_MAX &&
         text.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos &&
         text.find_first_not_of("/. ") != std::string_view::npos;
}

void CollectPaths(const Json& value, bool on_host, std::set<std::string>& paths) {
  if (value.is_structured()) {
    for (const Json& item : value) CollectPaths(item, on_host, paths);
  } else if (value.is_string()) {
    const auto text = absl::StripTrailingAsciiWhitespace(value.get_ref<const std::string&>());
    if (MayBePath(text, on_host)) paths.emplace(text);
  }
}

Json Content(const Value& value) {
  Json content = Json::array({value.parameter});
  for (const Artifact& artifact : value.artifacts) {
    // With no bytes to go by, its address is all that sets it apart.
    const bool is_opaque = artifact.checksum == kUnchecked;
    content.push_back(
        {artifact.type, is_opaque ? artifact.uri : artifact.checksum, artifact.metadata});
  }
  return content;
}

}  // namespace

CacheEntry::CacheEntry(const Task& task, const Placeholders& placeholders, TaskRecord& record,
                       Store& store, Checksums& checksums, HostPrograms& programs)
    : record_(record), store_(store), checksums_(checksums) {
  const Container& container = *task.component->container;
  const bool on_host = record.image.empty();
  Json& parts = record.key_parts;
  const std::string command = JsonText(Json::array({container.command, container.args}));
  parts["the command"] = Sha256(command);
  parts["the outputs' declaration"] = Sha256(JsonText(OutputDefinitions(task.component->outputs)));
  if (const auto facts = placeholders.FactsIn(command + JsonText(container.environment));
      !facts.empty()) {
    parts["a placeholder's value"] = Sha256(JsonText(facts));
  }
  if (!task.cache_key.empty()) parts["the cache key"] = Sha256(task.cache_key);
  for (const auto& [name, value] : container.environment) parts["variable " + name] = Sha256(value);
  std::set<std::string> ignored;
  if (container.environment.contains(kCacheIgnores)) {
    ignored = absl::StrSplit(container.environment.at(kCacheIgnores), ',');
  }
  for (const auto& [name, value] : record.inputs) {
    if (ignored.contains(name)) continue;
    parts["input " + name] = Sha256(JsonText(Content(*value)));
    CollectPaths(value->parameter, on_host, mentioned_);
    for (const Artifact& artifact : value->artifacts) {
      if (artifact.checksum == kUnreadable) unreadable_ = artifact.uri;
    }
  }
  if (on_host) {
    CollectPaths(container.environment, on_host, mentioned_);
    AddHostProgram(container, placeholders, programs);
  } else {
    parts["the image"] = record.image;
    std::set<std::string> paths;
    CollectPaths(Json::array({container.command, container.args, container.environment}), on_host,
                 paths);
    for (const std::string& path : paths) {
      if (path.rfind('/') != 0 && !path.contains("{{$")) mentioned_.insert(path);
    }
  }
  const auto is_ready = [](const auto& program) {
    return program.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  if (std::ranges::all_of(programs_, is_ready)) SetKey();
}

void CacheEntry::SetKey() {
  for (const auto& [file, checksum] : std::exchange(programs_, {})) {
    if (checksum.get() == kUnreadable) unreadable_ = file;
    record_.key_parts["program " + file] = checksum.get();
  }
  if (unreadable_.empty()) record_.cache_key = Sha256(JsonText(record_.key_parts));
}

void CacheEntry::AddHostProgram(const Container& container, const Placeholders& placeholders,
                                HostPrograms& programs) {
  std::vector<std::string> command = container.command;
  command.append_range(container.args);
  if (!command.empty()) command[0] = placeholders.Expand(command[0]);
  const HostProgram program = programs.Inspect(command, container.environment);
  for (const std::string& file : program.code) programs_[file] = checksums_.OfProgram(file);
  for (const auto& [name, value] : program.variables) {
    record_.key_parts["variable " + name] = Sha256(value);
  }
  CollectPaths(program.paths, /*on_host=*/true, mentioned_);
}

// Why a result is no longer good. Empty if it is.
std::string CacheEntry::Fault(const TaskRecord& result) {
  const auto fault = [](const std::string& what, const std::string& checksum) {
    return what + (checksum == kAbsent       ? " is gone"
                   : checksum == kUnreadable ? " cannot be read"
                                             : " has changed");
  };
  for (const auto& [name, value] : result.outputs) {
    for (const Artifact& artifact : value->artifacts) {
      const std::string now = checksums_.OfArtifact(artifact.uri);
      if (now != artifact.checksum) return fault("output " + name, now);
    }
  }
  for (const auto& [path, watched] : result.watched.items()) {
    const std::vector<std::string> words = absl::StrSplit(Text(watched), ' ');
    std::optional<double> number;
    if (double parsed = 0; words.size() == 3 && absl::SimpleAtod(words[2], &parsed))
      number = parsed;
    const std::string now = number && words[1] == kFirst
                                ? checksums_.OfStart(path, static_cast<std::uint64_t>(*number))
                                : checksums_.OfMention(path, number);
    if (now != words[0]) return fault(path, now);
  }
  return "";
}

std::string CacheEntry::Changes(const Json& last_parts) const {
  constexpr std::size_t kMostNamed = 3;
  std::set<std::string> changed;
  for (const Json* parts : {&last_parts, &std::as_const(record_.key_parts)}) {
    for (const auto& [name, checksum] : parts->items()) {
      if (At(last_parts, name) != At(record_.key_parts, name)) changed.insert(name);
    }
  }
  if (last_parts.is_null() || changed.empty()) return "no earlier result";
  std::vector<std::string> named(changed.begin(), changed.end());
  if (named.size() > kMostNamed) {
    named.resize(kMostNamed);
    named.push_back(Formatted("{} more", changed.size() - kMostNamed));
  }
  return absl::StrJoin(named, ", ") + (named.size() == 1 ? " has changed" : " have changed");
}

std::optional<TaskRecord> CacheEntry::Find(const std::string& pipeline) {
  if (!unreadable_.empty()) {
    record_.note = unreadable_ + " cannot be read";
    return std::nullopt;
  }
  if (!programs_.empty()) {
    const bool is_first = store_.LastKeyParts(pipeline, record_.path).is_null();
    record_.note = is_first ? "no earlier result" : "its program is new";
    return std::nullopt;
  }
  for (TaskRecord& result : store_.FindResults(record_)) {
    const std::string fault = Fault(result);
    if (fault.empty()) return std::move(result);
    if (record_.note.empty()) record_.note = fault;
  }
  if (record_.note.empty()) record_.note = Changes(store_.LastKeyParts(pipeline, record_.path));
  return std::nullopt;
}

void CacheEntry::BeforeRun() {
  for (const std::string& path : mentioned_) {
    std::string checksum = checksums_.OfMention(path);
    const std::uint64_t size = checksum == kAbsent ? 0 : SizeOf(path);
    before_[path] = {std::move(checksum), size};
  }
}

// What a later run must find at a path that the task was given.
std::string CacheEntry::ToWatch(const std::string& path, const Sight& before,
                                const std::set<std::string>& written) {
  std::string after = checksums_.OfMention(path);
  if (after == before.checksum || after == kAbsent || after == kUnreadable) return after;
  if (after.starts_with("sha256:")) {
    // A file that is new or only grew is a result or a log. Any other may be an input that was
    // edited meanwhile, and then nobody knows what the task has read.
    if (before.checksum != kAbsent && checksums_.OfStart(path, before.size) != before.checksum) {
      return kOverwritten;
    }
    const std::uint64_t size = SizeOf(path);
    return Formatted("{} {} {}", checksums_.OfStart(path, size), kFirst, size);
  }
  // In a folder that holds the result that the task names, which is watched by itself, the other
  // results are free to come and go. Any other folder must keep all that the task has left there.
  const auto is_within = [&](const std::string& result) {
    return storage::AbsolutePath(result).starts_with(storage::AbsolutePath(path));
  };
  const double since = std::ranges::any_of(written, is_within) ? 0 : TimeBetweenWrites();
  return Formatted("{} {} {}", checksums_.OfMention(path, since), kSince, since);
}

void CacheEntry::AfterRun() {
  if (!programs_.empty()) SetKey();
  std::set<std::string> written;
  for (const auto& [name, value] : record_.outputs) {
    CollectPaths(value->parameter, record_.image.empty(), written);
    for (const Artifact& artifact : value->artifacts) {
      if (artifact.checksum == kUnreadable) record_.cache_key.clear();
    }
  }
  Json& watched = record_.watched = Json::object();
  for (const auto& [path, before] : before_) watched[path] = ToWatch(path, before, written);
  for (const std::string& path : written) {
    if (std::string checksum = checksums_.OfMention(path); checksum != kAbsent)
      watched[path] = checksum;
  }
  const auto is_unreadable = [](const Json& checksum) {
    return Text(checksum).starts_with(kUnreadable);
  };
  if (std::ranges::any_of(watched, is_unreadable)) record_.cache_key.clear();
}

}  // namespace joist::workflow
