#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/page.h"
#include "joist/storage/path.h"
#include "joist/workflow/lineage/history.h"
#include "joist/workflow/lineage/run_page.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {
namespace {

using Table = std::vector<std::vector<std::string>>;

void PrintTable(const Table& rows, const Print& print) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += Formatted("{:<{}}  ", row[i], widths[i]);
    print(std::string(absl::StripTrailingAsciiWhitespace(line)));
  }
}

void PrintValues(std::string_view word, const Json& values, const Print& print) {
  for (const auto& [name, value] : values.items()) {
    print(Formatted("  {} {} = {}", word, name, Shorten(JsonText(value))));
  }
}

void PrintRuns(const Json& runs, const Print& print) {
  Table table = {{"run", "pipeline", "state", "started", "took", "tasks"}};
  for (const Json& run : runs) {
    std::vector<std::string> counts;
    for (const auto& [state, count] : run["tasks"].items())
      counts.push_back(Text(count) + " " + state);
    table.push_back({Text(run["id"]), run["pipeline"], run["state"], StartOf(run), DurationOf(run),
                     absl::StrJoin(counts, ", ")});
  }
  PrintTable(table, print);
}

void PrintRun(const Json& run, const Print& print) {
  print(Formatted("run {} of {}: {}, started {}", Text(run["id"]), Text(run["pipeline"]),
                  Text(run["state"]), StartOf(run)));
  PrintValues("parameter", run["parameters"], print);
  PrintValues("output", run["outputs"], print);
  Table table = {{"task", "state", "took", "log", "note"}};
  for (const Json& task : run["tasks"]) {
    const std::string note = Text(task["note"]);
    table.push_back({task["path"], task["state"], DurationOf(task), Text(task["log"]),
                     note.substr(0, note.find('\n'))});
  }
  PrintTable(table, print);
}

void PrintPorts(std::string_view word, const Json& ports, const std::map<Json, std::string>& names,
                const Print& print) {
  for (const auto& [name, port] : ports.items()) {
    std::vector<std::string> makers;
    for (const Json& id : At(port, "from")) makers.push_back(names.at(id));
    const std::string from = makers.empty() ? "" : "  from " + Shorten(absl::StrJoin(makers, ", "));
    if (port.contains("value")) {
      print(Formatted("  {} {} = {}{}", word, name, Shorten(JsonText(port["value"])), from));
    }
    for (const Json& artifact : At(port, "artifacts")) {
      print(Formatted("  {} {} = {}  {:.23}{}", word, name, Text(artifact["uri"]),
                      Text(artifact["checksum"]), from));
    }
  }
}

void PrintTrace(const Json& trace, const Print& print) {
  std::map<Json, std::string> names;
  for (const Json& task : trace["tasks"]) {
    names[task["id"]] = Formatted("{} (run {})", Text(task["path"]), Text(task["run"]));
  }
  for (const Json& task : trace["tasks"]) {
    print(Formatted("{}, started {}", names[task["id"]], StartOf(task)));
    PrintPorts("output", task["outputs"], names, print);
    PrintPorts("input", task["inputs"], names, print);
    for (const auto& [path, checksum] : task["watched"].items()) {
      if (Text(checksum).contains(':')) print(Formatted("  path {}  {:.23}", path, Text(checksum)));
    }
    for (const auto& [part, checksum] : task["key_parts"].items()) {
      if (part.starts_with("program ")) print(Formatted("  {}  {:.23}", part, Text(checksum)));
    }
    if (!task["image"].is_null()) print("  image " + Text(task["image"]));
  }
  for (const auto& [id, run] : trace["runs"].items()) {
    print(Formatted("run {} of {}, from {}", id, Text(run["pipeline"]), Text(run["file"])));
    PrintValues("parameter", run["parameters"], print);
  }
}

}  // namespace

void Show(const ShowSettings& settings, const Print& print) {
  Store store(settings.root, Store::Mode::kLook);
  const auto show = [&](const Json& answer, void (*for_people)(const Json&, const Print&)) {
    settings.json ? print(JsonText(answer)) : for_people(answer, print);
  };
  if (!settings.artifact.empty()) {
    if (!settings.run.empty() || !settings.page.empty())
      throw UsageError("--artifact goes without a run or a page");
    show(Trace(store, settings.artifact), PrintTrace);
  } else if (!settings.page.empty()) {
    const std::string page =
        RenderRunPage(store, DescribeRun(store, settings.run.empty() ? "last" : settings.run));
    storage::FileSystem& files = storage::FileSystemFor(settings.page);
    files.MakeFolders(storage::ParentPath(settings.page));
    files.Publish(settings.page, page);
    print(settings.page);
  } else if (!settings.run.empty()) {
    show(DescribeRun(store, settings.run), PrintRun);
  } else if (const Json runs = ListRuns(store); runs.empty() && !settings.json) {
    print("there are no runs in " + store.root());
  } else {
    show(runs, PrintRuns);
  }
}

}  // namespace joist::workflow
