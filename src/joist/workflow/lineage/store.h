#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/storage/file_system.h"
#include "joist/workflow/lineage/database.h"
#include "joist/workflow/lineage/value.h"

namespace joist::workflow {

// A row of `tasks`, with its values. schema.sql explains the fields.
struct TaskRecord {
  std::int64_t id = 0;  // Zero until it is saved.
  std::int64_t run = 0;
  std::string path;
  std::string node;
  std::string state;
  double started = 0;
  int attempts = 0;
  std::string note;
  std::string image;
  Json command;
  std::string log;
  std::string container;
  std::int64_t reused = 0;
  std::string cache_key;
  Json key_parts;
  Json watched;
  Values inputs;
  Values outputs;
};

struct RunRecord {
  std::string pipeline;
  std::string file;
  std::string executor;
  Json outline;
  Json parameters;
};

// The record of all runs under one root, which is also their cache. Thread-safe, and several
// processes may share it. A kill -9 loses nothing that was saved.
class Store {
 public:
  enum class Mode { kCreate, kLook };  // With kLook, a root that has no record stays untouched.

  // Notes which runs have been killed since. Throws Error for a record from a later release.
  Store(const std::string& root, Mode mode);

  const std::string& root() const { return root_; }  // Absolute.
  Database& database() { return *database_; }

  // Creates the run's folder. The run counts as alive for as long as this store is.
  std::int64_t StartRun(const RunRecord& run);
  void EndRun(std::int64_t run, const std::string& state, const Json& outputs);
  std::string RunFolder(std::int64_t run) const;

  // Adds or updates a task, in one step. Gives a new one its id.
  void Save(TaskRecord& task);
  // The tasks of other runs that succeeded with the same key, the likeliest first.
  std::vector<TaskRecord> FindResults(const TaskRecord& task);
  // The key's parts from when this task of the pipeline last succeeded. Null if it never has.
  Json LastKeyParts(const std::string& pipeline, const std::string& path);
  // When tasks whose command holds `text` were running, as {started, ended}, the earliest first.
  // The end of a killed task is not known: it counts as running until the next run.
  std::vector<std::pair<double, double>> TimesOfTasksGiven(const std::string& text);
  // Takes the tasks of a run that read this artifact out of the cache.
  void ForgetReaders(std::int64_t run, const std::string& uri);
  // The names of containers that killed runs of this executor have left. Gives each only once.
  std::vector<std::string> TakeOrphans(const std::string& executor);

  std::optional<std::string> KnownChecksum(const std::string& path, const std::string& stamp);
  bool HasSeen(const std::string& path);  // Whether it has a checksum under any stamp.
  void RememberChecksum(const std::string& path, const std::string& stamp,
                        const std::string& checksum);

 private:
  void Prepare();
  void MarkKilledRuns();
  void SaveValues(std::int64_t task, const char* direction, const Values& values);
  Values LoadOutputs(std::int64_t task);

  std::string root_;
  std::unique_ptr<storage::FileSystem::Lock> alive_;
  std::unique_ptr<Database> database_;
};

double SecondsNow();
// The value of a column that holds JSON text.
Json JsonIn(const Json& row, std::string_view column);

}  // namespace joist::workflow
