#pragma once

#include <future>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "joist/workflow/lineage/store.h"
#include "joist/workflow/run/checksums.h"
#include "joist/workflow/run/host_program.h"
#include "joist/workflow/run/placeholders.h"
#include "joist/workflow/spec/spec.h"

namespace joist::workflow {

// Decides whether one container task can take an earlier result.
//
// Its key covers the command, the environment, the program or image, and the content of inputs.
// A path in a value or in the command may be an input, an output or a log, which shows only once
// the task has run. So those are not in the key: they are watched, and checked at each reuse.
class CacheEntry {
 public:
  // Fills in the key of `record`, whose inputs are set. Its image is empty on the host. With a
  // program that is new, and so has no earlier result, the key waits for AfterRun.
  CacheEntry(const Task& task, const Placeholders& placeholders, TaskRecord& record, Store& store,
             Checksums& checksums, HostPrograms& programs);

  // An earlier result that is still good. Otherwise the record's note says why there is none.
  std::optional<TaskRecord> Find(const std::string& pipeline);

  // Call these before the first attempt, and when one has succeeded and its outputs are set.
  void BeforeRun();
  void AfterRun();

 private:
  struct Sight {
    std::string checksum;
    std::uint64_t size = 0;
  };

  void AddHostProgram(const Container& container, const Placeholders& placeholders,
                      HostPrograms& programs);
  void SetKey();
  std::string Fault(const TaskRecord& result);
  std::string Changes(const Json& last_parts) const;
  std::string ToWatch(const std::string& path, const Sight& before,
                      const std::set<std::string>& written);

  TaskRecord& record_;
  Store& store_;
  Checksums& checksums_;
  std::set<std::string> mentioned_;  // All that may be a path, in values and in the command.
  std::map<std::string, Sight> before_;
  std::map<std::string, std::shared_future<std::string>> programs_;  // Checksums, by path.
  std::string unreadable_;  // What keeps this task out of the cache.
};

}  // namespace joist::workflow
