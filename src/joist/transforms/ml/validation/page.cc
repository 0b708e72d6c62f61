#include "joist/transforms/ml/validation/page.h"

#include <algorithm>
#include <cmath>
#include <inja/inja.hpp>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/base/version.h"
#include "joist/formats/json.h"

namespace joist::ml {
namespace {

using Data = inja::json;

constexpr unsigned char kPage[] = {
#embed "page.html"
};

constexpr std::size_t kValuesShown = 8;

// Valid UTF-8, whatever the data held.
Data Text(std::string_view text) {
  std::string json;
  formats::AppendJsonString(text, json);
  return Data::parse(json);
}

Data Texts(const std::vector<std::string>& texts) {
  Data list = Data::array();
  for (const std::string& text : texts) list.push_back(Text(text));
  return list;
}

std::string Number(double x) {
  return std::abs(x) >= 1000 && std::abs(x) < 1e15 ? FormatCount(std::llround(x))
                                                   : Formatted("{:.4g}", x);
}

std::string Percent(std::int64_t part, std::int64_t whole) {
  return Formatted("{:.3g}%", 100 * static_cast<double>(part) /
                                  static_cast<double>(std::max<std::int64_t>(whole, 1)));
}

Data Histogram(const char* title, const NumberStatistics& numbers) {
  const bool bin_per_number = numbers.edges.front() < numbers.min;
  const std::int64_t most = std::ranges::max(numbers.histogram);
  Data bins = Data::array();
  for (std::size_t i = 0; i < numbers.histogram.size(); ++i) {
    const std::string range =
        bin_per_number ? Number(numbers.edges[i] + 0.5)
                       : Number(numbers.edges[i]) + " to " + Number(numbers.edges[i + 1]);
    bins.push_back({{"label", range + ": " + FormatCount(numbers.histogram[i])},
                    {"empty", numbers.histogram[i] == 0},
                    {"height", Percent(numbers.histogram[i], most)}});
  }
  return {
      {"title", title},
      {"bins", bins},
      {"min", Number(numbers.min)},
      {"max", Number(numbers.max)},
      {"mean", Number(numbers.mean)},
      {"stddev", Number(numbers.stddev)},
      {"quartiles", Formatted("{} · {} · {}", Number(numbers.percentiles[25]),
                              Number(numbers.percentiles[50]), Number(numbers.percentiles[75]))}};
}

Data TopValues(const ColumnStatistics& column) {
  Data values = Data::array();
  for (const TopValue& top : column.top_values) {
    // Numbers that all differ have no most frequent ones.
    if (values.size() == kValuesShown || (column.numbers && top.count == 1)) break;
    values.push_back({{"value", Text(top.value)},
                      {"count", FormatCount(top.count)},
                      {"width", Percent(top.count, column.top_values[0].count)}});
  }
  return values;
}

Data Card(const ColumnStatistics& column, std::int64_t rows) {
  Data facts = Data::array();
  const auto add = [&](const char* name, const std::string& value) {
    facts.push_back({{"name", name}, {"value", value}});
  };
  add("missing", column.missing == 0 ? "0"
                                     : Formatted("{} ({})", FormatCount(column.missing),
                                                 Percent(column.missing, rows)));
  if (column.distinct > 0)
    add("distinct", (column.exact_counts ? "" : "about ") + FormatCount(column.distinct));
  if (column.infinite > 0) add("infinite", FormatCount(column.infinite));
  if (column.widths) add("not images", FormatCount(column.count - column.widths->count));
  if (column.drift) add("drift", Formatted("{:.3f}", *column.drift));

  Data histograms = Data::array();
  if (column.numbers) histograms.push_back(Histogram("Values", *column.numbers));
  if (column.widths) histograms.push_back(Histogram("Image width", *column.widths));
  if (column.heights) histograms.push_back(Histogram("Image height", *column.heights));
  if (column.lengths)
    histograms.push_back(Histogram(column.type == "bytes" ? "Bytes" : "Length", *column.lengths));
  return {{"name", Text(column.name)},          {"type", column.type},
          {"problems", Texts(column.problems)}, {"facts", facts},
          {"histograms", histograms},           {"top", TopValues(column)}};
}

}  // namespace

std::string RenderPage(const DataStatistics& data) {
  Data cards = Data::array();
  for (const ColumnStatistics& column : data.columns) cards.push_back(Card(column, data.rows));
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_trim_blocks(true);
  return environment.render(
      std::string(std::begin(kPage), std::end(kPage)),
      {{"version", Version()},
       {"rows", CountOf(data.rows, "row")},
       {"width", CountOf(std::ssize(data.columns), "column")},
       {"passed", data.passed},
       {"verdict", data.passed ? "no problems" : CountOf(std::ssize(data.problems), "problem")},
       {"problems", Texts(data.problems)},
       {"columns", cards}});
}

}  // namespace joist::ml
