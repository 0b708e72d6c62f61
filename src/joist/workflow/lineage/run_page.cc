#include "joist/workflow/lineage/run_page.h"

#include <algorithm>
#include <array>

#include "joist/base/format.h"
#include "joist/base/page.h"
#include "joist/base/units.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"
#include "joist/workflow/lineage/drawing.h"
#include "joist/workflow/lineage/history.h"
#include "joist/workflow/lineage/log_tail.h"

namespace joist::workflow {
namespace {

constexpr unsigned char kPage[] = {
#embed "run_page.html"
};

constexpr std::size_t kMostTasks = 500;  // And as many more that have failed.
constexpr std::size_t kMostListed = 20;
constexpr std::size_t kMostMetrics = 50;
// Several turns of a loop show as the state that comes last here.
constexpr std::array kStates = {"skipped", "cached",    "succeeded", "blocked",
                                "running", "cancelled", "killed",    "failed"};

Json Row(const std::string& name, const Json& value, const std::string& detail = "") {
  return {{"name", name}, {"value", Shorten(Text(value), 2000)}, {"detail", Shorten(detail)}};
}

Json Rows(const Json& object) {
  Json rows = Json::array();
  for (const auto& [name, value] : object.items()) rows.push_back(Row(name, value));
  return rows;
}

// The numbers in a metrics artifact's metadata, and in its file if that is a JSON object.
Json NumbersIn(const Json& artifact) {
  Json all = artifact["metadata"];
  const std::string uri = artifact["uri"];
  const auto info = storage::LocalFiles().Stat(uri);
  if (info && !info->is_folder && !info->is_special && info->size < kMiB) {
    const Json stored = ParseJson(storage::ReadFile(uri)).value_or(Json());
    if (stored.is_object()) all.update(stored);
    // The form of kfp 1.
    for (const Json& metric : At(stored, "metrics")) {
      if (metric.contains("numberValue")) all[Text(At(metric, "name"))] = metric["numberValue"];
    }
  }
  return all;
}

Json Matrix(const Json& task, const Json& matrix) {
  Json labels = Json::array();
  for (const Json& label : At(matrix, "annotationSpecs"))
    labels.push_back(Text(At(label, "displayName")));
  Json rows = Json::array();
  for (const Json& row : At(matrix, "rows")) {
    Json cells = Json::array({rows.size() < labels.size() ? labels[rows.size()] : Json("")});
    for (const Json& cell : At(row, "row")) cells.push_back(Text(cell));
    rows.push_back(std::move(cells));
  }
  return {{"task", task["path"]}, {"labels", labels}, {"rows", rows}};
}

void AddMetrics(const Json& task, Json& page) {
  Json numbers = Json::array();
  const auto add = [&](const std::string& name, const Json& value) {
    if (!value.is_number() || numbers.size() == kMostMetrics) return;
    numbers.push_back(Row(name, value.is_number_float() ? Formatted("{:.6g}", value.get<double>())
                                                        : FormatCount(value)));
  };
  for (const auto& [name, port] : task["outputs"].items()) {
    add(name, At(port, "value"));
    for (const Json& artifact : At(port, "artifacts")) {
      if (!Text(artifact["type"]).ends_with("Metrics") && name != "mlpipeline_metrics") continue;
      const Json all = NumbersIn(artifact);
      for (const auto& [metric, value] : all.items()) {
        if (metric != "format_version") add(metric, value);
      }
      if (const Json& matrix = At(all, "confusionMatrix"); matrix.is_object()) {
        page["matrices"].push_back(Matrix(task, matrix));
      }
    }
  }
  if (!numbers.empty()) page["metrics"].push_back({{"task", task["path"]}, {"numbers", numbers}});
}

Json Facts(const Json& task) {
  Json facts = Json::array();
  for (const auto& [key, word] : {std::pair("inputs", "in "), std::pair("outputs", "out ")}) {
    for (const auto& [name, port] : task[key].items()) {
      if (port.contains("value")) facts.push_back(Row(word + name, port["value"]));
      const Json& artifacts = At(port, "artifacts");
      for (std::size_t i = 0; i < std::min(artifacts.size(), kMostListed); ++i) {
        const Json& artifact = artifacts[i];
        facts.push_back(
            Row(word + name, artifact["uri"],
                Formatted("{} · {} {}", Text(artifact["type"]), Text(artifact["checksum"]),
                          artifact["metadata"].empty() ? "" : Text(artifact["metadata"]))));
      }
      if (artifacts.size() > kMostListed) {
        facts.push_back(Row(word + name, Formatted("and {} more", artifacts.size() - kMostListed)));
      }
    }
  }
  for (const char* key : {"image", "command"}) {
    if (!task[key].is_null()) facts.push_back(Row(key, task[key]));
  }
  return facts;
}

Json TaskRow(Store& store, const Json& task, double start, double span) {
  std::string log = Text(task["log"]);
  if (!task["reused"].is_null()) {
    log = Text(
        store.database().Query("SELECT log FROM tasks WHERE id = ?", {task["reused"]})[0].front());
  }
  const double from = task["started"];
  const double to = task["ended"].is_null() ? start + span : task["ended"].get<double>();
  const auto share = [&](double seconds) { return Formatted("{:.2f}%", 100 * seconds / span); };
  return {
      {"id", task["id"]},
      {"path", task["path"]},
      {"state", task["state"]},
      {"note", Text(task["note"])},
      {"attempts", task["attempts"]},
      {"time", DurationOf(task)},
      {"left", share(from - start)},
      {"width", share(to - from)},
      {"facts", Facts(task)},
      {"log_path", log},
      {"log", log.empty() ? "" : LogTail(storage::JoinPath(store.root(), log), 200, 16 * kKiB)}};
}

// Gives each box the state of its task, or of the DAG around it if that did not start.
void Colour(const Json& tasks, Json& boxes) {
  std::map<std::string, std::vector<const Json*>> by_node;
  for (const Json& task : tasks) by_node[task["node"]].push_back(&task);
  const auto rank = [](const Json* task) {
    return std::ranges::find(kStates, Text((*task)["state"])) - kStates.begin();
  };
  for (Json& box : boxes) {
    std::string node = box["node"];
    const bool has_own = by_node.contains(node);
    while (!by_node.contains(node) && node.contains('/')) node = storage::ParentPath(node);
    box.update({{"state", "waiting"}, {"detail", "did not start"}, {"task", 0}});
    if (!by_node.contains(node)) continue;
    const Json& worst = *std::ranges::max(by_node[node], {}, rank);
    std::string detail = worst["state"];
    if (has_own && by_node[node].size() > 1) {
      const auto alike = std::ranges::count(by_node[node], rank(&worst), rank);
      detail = Formatted("{} of {} {}", alike, by_node[node].size(), detail);
    } else if (worst["attempts"] > 0) {
      detail += " " + DurationOf(worst);
    }
    box.update({{"state", worst["state"]}, {"detail", detail}, {"task", worst["id"]}});
  }
}

}  // namespace

std::string RenderRunPage(Store& store, const Json& run) {
  Json page = {{"title", Formatted("{} run {} · Joist", Text(run["pipeline"]), Text(run["id"]))},
               {"pipeline", run["pipeline"]},
               {"id", run["id"]},
               {"state", run["state"]},
               {"start", StartOf(run)},
               {"time", DurationOf(run)},
               {"file", run["file"]},
               {"executor", run["executor"]},
               {"version", run["joist"]},
               {"parameters", Rows(run["parameters"])},
               {"outputs", Rows(run["outputs"])},
               {"tasks", Json::array()},
               {"metrics", Json::array()},
               {"matrices", Json::array()},
               {"drawing", DrawOutline(run["outline"])}};
  const Json& tasks = run["tasks"];
  if (!page["drawing"].is_null()) Colour(tasks, page["drawing"]["boxes"]);
  const double start = run["started"];
  double end = start + 0.001;
  for (const Json& task : tasks)
    end = std::max<double>(end, task[task["ended"].is_null() ? "started" : "ended"]);
  for (const Json& task : tasks) {
    if (page["tasks"].size() >= (task["state"] == "failed" ? 2 : 1) * kMostTasks) continue;
    page["tasks"].push_back(TaskRow(store, task, start, end - start));
    AddMetrics(task, page);
  }
  page["left_out"] = tasks.size() - page["tasks"].size();
  return RenderPage(kPage, JsonText(page));
}

}  // namespace joist::workflow
