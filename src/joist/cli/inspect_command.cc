#include "joist/base/log.h"
#include "joist/cli/commands.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/cli/row_counts.h"
#include "joist/model/options.h"
#include "joist/transforms/dataset/inspect.h"

namespace joist::cli {
namespace {

void PrintForPeople(const dataset::Inspection& found) {
  PrintLine("{}: {} in {}, {}", found.path, CountOf(found.samples, "sample"),
            CountOf(found.shards, "shard"), FormatBytes(found.bytes));
  if (found.summary) {
    PrintLine("status: {}\nrows: {}", found.summary->status, DescribeRows(*found.summary));
  }
  if (!found.format.empty()) {
    PrintLine("format: {}\nschema: {}", found.format, found.schema.ToString());
  }
  if (!found.images.empty()) PrintLine("images: {}", dataset::Describe(found.images));
  if (!found.first_rows.empty()) PrintLine("first rows:");
  for (const std::string& row : found.first_rows) PrintLine("  {}", row);
  if (found.problems.empty()) PrintLine("verified: no problem found");
}

}  // namespace

int InspectCommand(Arguments arguments) {
  std::string path;
  bool as_json = false;
  Flags flags("joist inspect", "Show a dataset's schema, counts and first rows, and verify it",
              "images");
  flags.Require("PATH", &path, "A dataset's folder, a shard or a glob");
  flags.Add("--json", &as_json, "Print one JSON object");
  PipelineOptions options;
  flags.Add("--threads", &options.threads, "The cores to use; else all");
  if (!flags.Parse(std::move(arguments))) return 0;

  const dataset::Inspection found = dataset::Inspect(path, WithMachineDefaults(options).threads);
  as_json ? PrintLine("{}", dataset::ToJson(found)) : PrintForPeople(found);
  for (const std::string& problem : found.problems) Log("error: " + problem);
  return found.problems.empty() ? 0 : 1;
}

}  // namespace joist::cli
