#include "joist/cli/inspect_command.h"

#include "joist/base/log.h"
#include "joist/cli/output.h"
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

int RunInspect(const std::string& path, bool as_json, int threads) {
  const dataset::Inspection found = dataset::Inspect(path, threads);
  as_json ? PrintLine("{}", dataset::ToJson(found)) : PrintForPeople(found);
  for (const std::string& problem : found.problems) Log("error: " + problem);
  return found.problems.empty() ? 0 : 1;
}

}  // namespace joist::cli
