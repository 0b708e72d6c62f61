#pragma once

#include <map>
#include <mutex>
#include <string>

#include "joist/workflow/lineage/store.h"
#include "joist/workflow/run/checksums.h"
#include "joist/workflow/run/executor.h"
#include "joist/workflow/run/host_program.h"
#include "joist/workflow/run/placeholders.h"

namespace joist::workflow {

// One task in one turn of the loops around it.
struct Place {
  std::string path;  // "sweep[2]/train"
  std::string node;  // "sweep/train"
};

struct Outcome {
  enum State {
    kSucceeded,
    kSkipped,  // Its condition was false.
    kUnknown,  // In a dry run, it would or might run.
    kBlocked,  // A task before it failed.
    kFailed,
    kCancelled,
  };

  State state = kSucceeded;  // Of several tasks together, the one that comes last in that list.
  Values outputs;
  std::string error;

  bool is_bad() const { return state >= kBlocked; }
};

// Runs containers and importers, or takes their results from the cache, and records and reports
// each. Thread-safe. Must not outlive its arguments.
class TaskRunner {
 public:
  TaskRunner(const RunSettings& settings, const RunFacts& run, Store& store, Executor& executor,
             const Print& print, const StopRequested& stop)
      : settings_(settings),
        run_(run),
        store_(store),
        executor_(executor),
        print_(print),
        stop_(stop),
        checksums_(store, stop) {}

  // Returns when the task has ended. Never throws.
  Outcome Run(const Task& task, const Retry& retry, const Place& place, Values inputs);
  // Records a task or a DAG that does not start, for the reason in `outcome`.
  void Pass(const Place& place, const Outcome& outcome);
  // An artifact for what lies at a path or a URI. Throws Error when nothing does.
  Artifact Import(const std::string& name, const Port& port, const std::string& uri);

  // Once all tasks have ended. If an import has changed since it was made, its checksum may not be
  // that of what tasks have read, so their results leave the cache.
  void ForgetReadersOfChangedImports();
  // Such as "3 succeeded, 2 cached".
  std::string Summary();

 private:
  Outcome::State RunContainer(const Task& task, const Retry& retry, TaskRecord& record);
  void RunImporter(const Component& component, TaskRecord& record);
  void Attempt(const Component& component, TaskRecord& record);
  void Finish(TaskRecord& record);
  void Say(const TaskRecord& record, const std::string& text);

  const RunSettings& settings_;
  const RunFacts& run_;
  Store& store_;
  Executor& executor_;
  const Print& print_;
  const StopRequested& stop_;
  Checksums checksums_;
  HostPrograms programs_;
  std::mutex mutex_;
  std::map<std::string, int> counts_;
  std::map<std::string, std::string> imports_;  // Checksums::OfMention, by URI.
  int attempts_ = 0;
};

}  // namespace joist::workflow
