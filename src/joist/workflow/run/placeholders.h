#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "joist/workflow/lineage/value.h"

namespace joist::workflow {

// What placeholders can ask about a run.
struct RunFacts {
  std::int64_t id = 0;  // Zero in a dry run.
  std::string pipeline;
  std::string job_name;
  std::string uuid;
  std::string created;
  std::string pipeline_root;
  std::string workspace;
};

// Fills in one task's {{$...}} placeholders. What a value brings in is never expanded again, and
// never becomes more than the one argument. Throws Error for a placeholder that Joist lacks.
class Placeholders {
 public:
  // `executor_input` is the spec's ExecutorInput. It and `run` must outlive this.
  Placeholders(const RunFacts& run, std::string task_path, const Json& executor_input)
      : run_(run), task_path_(std::move(task_path)), executor_input_(executor_input) {}

  std::string Expand(const std::string& text) const;
  // Expands all strings within a value.
  Json ExpandAll(Json value) const;
  // Also resolves IfPresent and Concat.
  std::vector<std::string> Arguments(const std::vector<std::string>& written) const;

  // The values of the placeholders in `text` that tell of the run, and not of the task's ports.
  std::vector<std::string> FactsIn(const std::string& text) const;

 private:
  std::optional<std::string> Fact(std::string_view name) const;
  std::optional<std::string> Resolve(std::string_view inner) const;
  void Flatten(const Json& part, std::vector<std::string>& arguments) const;

  const RunFacts& run_;
  std::string task_path_;
  const Json& executor_input_;
};

// An ExecutorInput with only its inputs.
Json ExecutorInputFor(const Values& inputs);
Json RuntimeArtifact(const Artifact& artifact);
// A version 4 UUID's shape, from 32 or more hexadecimal digits.
std::string AsUuid(std::string_view hex);

}  // namespace joist::workflow
