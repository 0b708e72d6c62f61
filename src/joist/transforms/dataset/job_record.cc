#include "joist/transforms/dataset/job_record.h"

#include <algorithm>

#include "joist/base/format.h"

namespace joist::dataset {

Json ToDocument(const JobRecord& job) {
  Json document = NewDocument();
  document.update({{"inputs", job.inputs}, {"settings", job.settings}, {"access", job.access}});
  return document;
}

JobRecord ReadJobRecord(const Layout& layout) {
  JobRecord job;
  ReadDocument(layout.job(), [&](const Json& document) {
    job = {document.at("inputs"), document.at("settings"), document.at("access")};
  });
  return job;
}

std::string Difference(const JobRecord& stored, const JobRecord& job) {
  if (stored.settings.value(kOtherSteps, Json()) != job.settings.value(kOtherSteps, Json())) {
    return "its rows went through other transforms";
  }
  for (const auto& [name, value] : job.settings.items()) {
    // A setting that an earlier release lacked is no difference.
    if (const Json before = stored.settings.value(name, value); before != value) {
      return Formatted("{} was {}, and is now {}", name, before.dump(), value.dump());
    }
  }
  const auto [before, now] = std::ranges::mismatch(stored.inputs, job.inputs);
  const auto path = [](const auto& input) { return input->at("path").template get<std::string>(); };
  if (before == stored.inputs.end()) {
    return now == job.inputs.end() ? "" : path(now) + " was not among its manifests";
  }
  if (now != job.inputs.end() && path(before) == path(now)) return path(now) + " has changed";
  return "it was made from " + path(before);
}

}  // namespace joist::dataset
