#include "joist/workflow/lineage/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/version.h"
#include "joist/storage/descriptor.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"

namespace joist::workflow {
namespace {

using storage::JoinPath;
using storage::LocalFiles;

constexpr int kSchemaVersion = 1;
constexpr char kSchema[] = {
#embed "schema.sql"
    , 0};

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

// A new root is closed to other users: it holds parameters, and folders that any container's user
// may write to.
void MakeRoot(const std::string& root) {
  LocalFiles().MakeFolders(storage::ParentPath(root));
  if (mkdir(root.c_str(), 0700) != 0 && errno != EEXIST)
    throw SystemError("create the folder", root, errno);
}

}  // namespace

double SecondsNow() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Json JsonIn(const Json& row, std::string_view column) {
  return ParseJson(Text(At(row, column))).value_or(Json());
}

Store::Store(const std::string& root, Mode mode) : root_(storage::CanonicalPath(root)) {
  if (!storage::Scheme(root).empty()) {
    throw UsageError("--root must be a folder on this machine, not " + root,
                     {.help = "tasks can still read and write buckets"});
  }
  const std::string path = JoinPath(root_, "lineage.sqlite");
  if (mode == Mode::kCreate) MakeRoot(root_);
  const bool is_kept = mode == Mode::kCreate || LocalFiles().Stat(path);
  // SQLite does not wait for another process that is setting the file up.
  const storage::Descriptor turn(open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (turn) flock(turn.get(), LOCK_EX);
  database_ = std::make_unique<Database>(is_kept ? path : ":memory:");
  Prepare();
  MarkKilledRuns();
}

void Store::Prepare() {
  const auto version = [&]() -> int { return database_->Query("PRAGMA user_version")[0].front(); };
  if (version() == 0) {
    // There is nothing yet that a power cut could lose, so creating it waits for no disk.
    database_->Execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL");
    database_->Transaction([&] { database_->Execute(kSchema); });
  }
  // A power cut may lose the last results, and cannot fake one: each is verified before its reuse.
  database_->Execute("PRAGMA synchronous = NORMAL");
  if (version() > kSchemaVersion) {
    throw Error(
        Formatted("the record in {} has version {}, from a later release", root_, version()),
        {.help = "upgrade Joist, or choose another --root"});
  }
}

void Store::MarkKilledRuns() {
  for (const Json& run : database_->Query("SELECT id FROM runs WHERE state = 'running'")) {
    const std::string lock = JoinPath(RunFolder(run["id"]), ".alive");
    if (LocalFiles().Stat(lock) && !LocalFiles().TryLock(lock)) continue;
    database_->Transaction([&] {
      database_->Query("UPDATE runs SET state = 'killed' WHERE id = ? AND state = 'running'",
                       {run["id"]});
      database_->Query("UPDATE tasks SET state = 'killed' WHERE run = ? AND state = 'running'",
                       {run["id"]});
    });
  }
}

std::string Store::RunFolder(std::int64_t run) const { return Formatted("{}/runs/{}", root_, run); }

std::int64_t Store::StartRun(const RunRecord& run) {
  std::int64_t id = 0;
  database_->Transaction([&] {
    id = database_->Query("SELECT coalesce(max(id), 0) + 1 FROM runs")[0].front();
    while (LocalFiles().Stat(RunFolder(id))) ++id;
    LocalFiles().MakeFolders(RunFolder(id));
    alive_ = LocalFiles().TryLock(JoinPath(RunFolder(id), ".alive"));
    database_->Query(
        "INSERT INTO runs (id, pipeline, file, executor, joist, outline, state, started) "
        "VALUES (?, ?, ?, ?, ?, ?, 'running', ?)",
        {id, run.pipeline, run.file, run.executor, Version(), run.outline, SecondsNow()});
    for (const auto& [name, value] : run.parameters.items()) {
      database_->Query("INSERT INTO run_parameters VALUES (?, ?, ?)", {id, name, JsonText(value)});
    }
  });
  return id;
}

void Store::EndRun(std::int64_t run, const std::string& state, const Json& outputs) {
  database_->Query("UPDATE runs SET state = ?, ended = ?, outputs = ? WHERE id = ?",
                   {state, SecondsNow(), outputs, run});
}

void Store::Save(TaskRecord& task) {
  std::int64_t id = task.id;
  database_->Transaction([&] {
    const Json rows = database_->Query(
        "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET state = ?5, ended = ?7, attempts = ?8, note = ?9, "
        "command = ?11, log = ?12, container = ?13, cache_key = ?15, key_parts = ?16, "
        "watched = ?17 RETURNING id",
        {id == 0 ? Json() : Json(id), task.run, task.path, task.node, task.state, task.started,
         task.state == "running" ? Json() : Json(SecondsNow()), task.attempts, OrNull(task.note),
         OrNull(task.image), task.command, OrNull(task.log), OrNull(task.container),
         task.reused == 0 ? Json() : Json(task.reused), OrNull(task.cache_key), task.key_parts,
         task.watched});
    id = rows[0].front();
    if (task.id == 0) {
      SaveValues(id, "input", task.inputs);
      for (const auto& [name, value] : task.inputs) {
        for (const std::int64_t producer : value->producers) {
          database_->Query("INSERT INTO sources VALUES (?, ?, ?)", {id, name, producer});
        }
      }
    }
    SaveValues(id, "output", task.outputs);
  });
  task.id = id;
}

void Store::SaveValues(std::int64_t task, const char* direction, const Values& values) {
  for (const auto& [name, value] : values) {
    if (!value->is_artifact()) {
      database_->Query("INSERT INTO parameters VALUES (?, ?, ?, ?)",
                       {task, direction, name, JsonText(value->parameter)});
    }
    for (int position = 0; const Artifact& artifact : value->artifacts) {
      database_->Query("INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       {task, direction, name, position++, artifact.type, artifact.uri,
                        artifact.checksum, artifact.metadata});
    }
  }
}

Values Store::LoadOutputs(std::int64_t task) {
  std::map<std::string, Value> loaded;
  for (const Json& row : database_->Query(
           "SELECT name, value FROM parameters WHERE task = ? AND direction = 'output'", {task})) {
    loaded[row["name"]].parameter = JsonIn(row, "value");
  }
  for (const Json& row : database_->Query("SELECT * FROM artifacts WHERE task = ? AND direction = "
                                          "'output' ORDER BY name, position",
                                          {task})) {
    loaded[row["name"]].artifacts.push_back(
        {row["name"], row["type"], row["uri"], row["checksum"], JsonIn(row, "metadata")});
  }
  Values outputs;
  for (auto& [name, value] : loaded) outputs[name] = Share(std::move(value));
  return outputs;
}

std::vector<TaskRecord> Store::FindResults(const TaskRecord& task) {
  std::vector<TaskRecord> results;
  for (const Json& row : database_->Query(
           "SELECT id, run, watched FROM tasks WHERE cache_key = ? AND state = 'succeeded' "
           "AND run != ? ORDER BY path = ? DESC, id DESC LIMIT 8",
           {task.cache_key, task.run, task.path})) {
    results.push_back({.id = row["id"],
                       .run = row["run"],
                       .watched = JsonIn(row, "watched"),
                       .outputs = LoadOutputs(row["id"])});
  }
  return results;
}

Json Store::LastKeyParts(const std::string& pipeline, const std::string& path) {
  const Json rows = database_->Query(
      "SELECT key_parts FROM tasks JOIN runs ON runs.id = run WHERE path = ? AND pipeline = ? "
      "AND tasks.state IN ('succeeded', 'cached') ORDER BY tasks.id DESC LIMIT 1",
      {path, pipeline});
  return rows.empty() ? Json() : JsonIn(rows[0], "key_parts");
}

std::vector<std::pair<double, double>> Store::TimesOfTasksGiven(const std::string& text) {
  const std::string quoted = JsonText(text);
  std::vector<std::pair<double, double>> times;
  for (const Json& row : database_->Query(
           "SELECT started, coalesce(ended, (SELECT min(started) FROM runs WHERE id > run AND "
           "tasks.state = 'killed'), 9e999) AS ended FROM tasks WHERE instr(command, ?) "
           "ORDER BY started",
           {quoted.substr(1, quoted.size() - 2)})) {
    times.emplace_back(row["started"], row["ended"]);
  }
  return times;
}

void Store::ForgetReaders(std::int64_t run, const std::string& uri) {
  database_->Query(
      "UPDATE tasks SET cache_key = NULL WHERE run = ? AND EXISTS (SELECT 1 FROM artifacts "
      "WHERE task = id AND direction = 'input' AND uri = ?)",
      {run, uri});
}

std::vector<std::string> Store::TakeOrphans(const std::string& executor) {
  std::vector<std::string> names;
  for (const Json& row :
       database_->Query("SELECT id, container FROM tasks WHERE container IS NOT NULL AND run IN "
                        "(SELECT id FROM runs WHERE state = 'killed' AND executor = ?)",
                        {executor})) {
    names.push_back(row["container"]);
    database_->Query("UPDATE tasks SET container = NULL WHERE id = ?", {row["id"]});
  }
  return names;
}

std::optional<std::string> Store::KnownChecksum(const std::string& path, const std::string& stamp) {
  const Json rows =
      database_->Query("SELECT checksum FROM files WHERE path = ? AND stamp = ?", {path, stamp});
  return rows.empty() ? std::nullopt : std::optional(Text(rows[0].front()));
}

bool Store::HasSeen(const std::string& path) {
  return !database_->Query("SELECT 1 FROM files WHERE path = ?", {path}).empty();
}

void Store::RememberChecksum(const std::string& path, const std::string& stamp,
                             const std::string& checksum) {
  database_->Query("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", {path, stamp, checksum});
}

}  // namespace joist::workflow
