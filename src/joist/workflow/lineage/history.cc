#include "joist/workflow/lineage/history.h"

#include <absl/time/time.h>

#include <ranges>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/storage/path.h"

namespace joist::workflow {
namespace {

Json RunParameters(Database& database, const Json& run) {
  Json parameters = Json::object();
  for (const Json& row : database.Query("SELECT * FROM run_parameters WHERE run = ?", {run})) {
    parameters[Text(row["name"])] = JsonIn(row, "value");
  }
  return parameters;
}

// Each port is {value} or {artifacts}, and an input also has the tasks that it came `from`.
Json DescribeTask(Database& database, const Json& id) {
  Json task = database.Query("SELECT * FROM tasks WHERE id = ?", {id})[0];
  for (const char* column : {"command", "key_parts", "watched"})
    task[column] = JsonIn(task, column);
  task.erase("container");
  task["inputs"] = task["outputs"] = Json::object();
  const auto port = [&](const Json& row) -> Json& {
    return task[Text(row["direction"]) + "s"][Text(row["name"])];
  };
  for (const Json& row : database.Query("SELECT * FROM parameters WHERE task = ?", {id})) {
    port(row)["value"] = JsonIn(row, "value");
  }
  for (const Json& row :
       database.Query("SELECT * FROM artifacts WHERE task = ? ORDER BY position", {id})) {
    port(row)["artifacts"].push_back({{"type", row["type"]},
                                      {"uri", row["uri"]},
                                      {"checksum", row["checksum"]},
                                      {"metadata", JsonIn(row, "metadata")}});
  }
  for (const Json& row :
       database.Query("SELECT 'input' AS direction, input AS name, coalesce(reused, id) AS maker "
                      "FROM sources JOIN tasks ON id = producer WHERE task = ?",
                      {id})) {
    port(row)["from"].push_back(row["maker"]);
  }
  return task;
}

// The latest task that made `path`, or the folder or the shards that it belongs to.
Json MakerOfPath(Database& database, const std::string& path) {
  const Json rows = database.Query(
      "WITH made AS ("
      "  SELECT task, uri AS path FROM artifacts WHERE direction = 'output' UNION ALL"
      "  SELECT task, rtrim(value ->> '$', char(10, 13, 32)) FROM parameters"
      "    WHERE direction = 'output' AND value LIKE '\"%/%') "
      "SELECT coalesce(reused, id) FROM made JOIN tasks ON id = task "
      "WHERE made.path = ?1 OR substr(?1, 1, length(made.path) + 1) IN (made.path || '/', "
      "made.path || '-') "
      "ORDER BY length(made.path) DESC, command IS NULL AND reused IS NULL, id DESC LIMIT 1",
      {path});
  return rows.empty() ? Json() : rows[0].front();
}

Json MakerOfChecksum(Database& database, const std::string& text) {
  constexpr std::size_t kFewestDigits = 8;
  const std::string digits = text.substr(text.find(':') + 1);
  if (digits.size() < kFewestDigits ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return nullptr;
  }
  const Json rows = database.Query(
      "SELECT coalesce(reused, id) FROM artifacts JOIN tasks ON id = task "
      "WHERE direction = 'output' AND checksum LIKE '%:' || ? || '%' "
      "ORDER BY command IS NULL AND reused IS NULL, id DESC LIMIT 1",
      {digits});
  return rows.empty() ? Json() : rows[0].front();
}

}  // namespace

Json ListRuns(Store& store) {
  Json runs = store.database().Query(
      "SELECT id, pipeline, state, started, ended, (SELECT json_group_object(state, n) FROM "
      "  (SELECT state, count(*) AS n FROM tasks WHERE run = runs.id GROUP BY state)) AS tasks "
      "FROM runs ORDER BY id DESC");
  for (Json& run : runs) run["tasks"] = JsonIn(run, "tasks");
  return runs;
}

Json DescribeRun(Store& store, const std::string& run) {
  Database& database = store.database();
  const Json rows = database.Query(
      "SELECT * FROM runs WHERE ?1 = 'last' OR id = ?1 ORDER BY id DESC LIMIT 1", {run});
  if (rows.empty()) {
    throw UsageError(
        Formatted("there is no run \"{}\" in {}", run, store.root()),
        {.help = "joist workflow show lists the runs, and --root says where they are"});
  }
  Json found = rows[0];
  for (const char* column : {"outline", "outputs"}) found[column] = JsonIn(found, column);
  found["parameters"] = RunParameters(database, found["id"]);
  found["tasks"] = Json::array();
  for (const Json& task :
       database.Query("SELECT id FROM tasks WHERE run = ? ORDER BY id", {found["id"]})) {
    found["tasks"].push_back(DescribeTask(database, task["id"]));
  }
  return found;
}

Json Trace(Store& store, const std::string& what) {
  Database& database = store.database();
  Json maker = MakerOfPath(database, storage::CanonicalPath(what));
  if (maker.is_null()) maker = MakerOfPath(database, storage::AbsolutePath(what));
  if (maker.is_null()) maker = MakerOfChecksum(database, what);
  if (maker.is_null()) {
    throw UsageError(Formatted("no task under {} has made {}", store.root(), what),
                     {.help = "to trace a copy, give its SHA-256"});
  }
  Json trace = {{"tasks", Json::array()}, {"runs", Json::object()}};
  // A task's sources were recorded before it, so none comes up twice.
  for (std::set<std::int64_t> left = {maker.get<std::int64_t>()}; !left.empty();) {
    const Json task = DescribeTask(database, left.extract(std::prev(left.end())).value());
    for (const Json& input : task["inputs"]) {
      for (const Json& source : At(input, "from")) left.insert(source.get<std::int64_t>());
    }
    if (Json& run = trace["runs"][Text(task["run"])]; run.is_null()) {
      run =
          database.Query("SELECT pipeline, file, started FROM runs WHERE id = ?", {task["run"]})[0];
      run["parameters"] = RunParameters(database, task["run"]);
    }
    trace["tasks"].push_back(task);
  }
  return trace;
}

std::string StartOf(const Json& row) {
  const absl::Time time = absl::UnixEpoch() + absl::Seconds(row.at("started").get<double>());
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::LocalTimeZone());
}

std::string DurationOf(const Json& row) {
  if (At(row, "ended").is_null()) return "";
  return FormatDuration(row["ended"].get<double>() - row["started"].get<double>());
}

}  // namespace joist::workflow
