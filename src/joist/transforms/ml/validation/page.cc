#include "joist/transforms/ml/validation/page.h"

#include <algorithm>
#include <cmath>

#include "joist/base/format.h"
#include "joist/base/page.h"
#include "joist/base/units.h"
#include "joist/base/version.h"
#include "joist/formats/json.h"

namespace joist::ml {
namespace {

constexpr unsigned char kPage[] = {
#embed "page.html"
};

constexpr std::size_t kValuesShown = 8;

// What the template shows.

// A bar of a chart, or without a size, a fact.
struct Entry {
  std::string label;
  std::string value;
  std::string size;
};
JOIST_SCHEMA(Entry, label, value, size);

struct Chart {
  std::string title;
  std::vector<Entry> bins;
  std::string min;
  std::string max;
  std::vector<std::string> notes;
};
JOIST_SCHEMA(Chart, title, bins, min, max, notes);

struct Card {
  std::string name;
  std::string type;
  std::vector<std::string> problems;
  std::vector<Entry> facts;
  std::vector<Chart> charts;
  std::vector<Entry> top;
};
JOIST_SCHEMA(Card, name, type, problems, facts, charts, top);

struct Page {
  std::string title;
  std::string verdict;
  std::string about;
  std::vector<std::string> problems;
  std::vector<Card> columns;
};
JOIST_SCHEMA(Page, title, verdict, about, problems, columns);

std::string Number(double x) {
  return std::abs(x) >= 1000 && std::abs(x) < 1e15 ? FormatCount(std::llround(x))
                                                   : Formatted("{:.4g}", x);
}

std::string Percent(std::int64_t part, std::int64_t whole) {
  return Formatted("{:.3g}%", 100 * static_cast<double>(part) /
                                  static_cast<double>(std::max<std::int64_t>(whole, 1)));
}

Chart ChartOf(const char* title, const NumberStatistics& numbers) {
  const std::vector<double>& percentiles = numbers.percentiles;
  Chart chart{.title = title,
              .min = Number(numbers.min),
              .max = Number(numbers.max),
              .notes = {Formatted("mean {} ± {}", Number(numbers.mean), Number(numbers.stddev)),
                        Formatted("quartiles {} · {} · {}", Number(percentiles[25]),
                                  Number(percentiles[50]), Number(percentiles[75]))}};
  const bool bin_per_number = numbers.edges.front() < numbers.min;
  const std::int64_t most = std::ranges::max(numbers.histogram);
  for (std::size_t i = 0; i < numbers.histogram.size(); ++i) {
    chart.bins.push_back({bin_per_number
                              ? Number(numbers.edges[i] + 0.5)
                              : Number(numbers.edges[i]) + " to " + Number(numbers.edges[i + 1]),
                          FormatCount(numbers.histogram[i]), Percent(numbers.histogram[i], most)});
  }
  return chart;
}

Card CardOf(const ColumnStatistics& column, std::int64_t rows) {
  Card card{column.name, column.type, column.problems};
  const auto add = [&](const char* name, const std::string& value) {
    card.facts.push_back({name, value});
  };
  add("missing", column.missing == 0 ? "0"
                                     : Formatted("{} ({})", FormatCount(column.missing),
                                                 Percent(column.missing, rows)));
  if (column.distinct > 0)
    add("distinct", (column.exact_counts ? "" : "about ") + FormatCount(column.distinct));
  if (column.infinite > 0) add("infinite", FormatCount(column.infinite));
  if (column.widths) add("not images", FormatCount(column.count - column.widths->count));
  if (column.drift) add("drift", Formatted("{:.3f}", *column.drift));

  if (column.numbers) card.charts.push_back(ChartOf("Values", *column.numbers));
  if (column.widths) card.charts.push_back(ChartOf("Image width", *column.widths));
  if (column.heights) card.charts.push_back(ChartOf("Image height", *column.heights));
  if (column.lengths)
    card.charts.push_back(ChartOf(column.type == "bytes" ? "Bytes" : "Length", *column.lengths));
  for (const TopValue& top : column.top_values) {
    // Numbers that all differ have no most frequent ones.
    if (card.top.size() == kValuesShown || (column.numbers && top.count == 1)) break;
    card.top.push_back(
        {top.value, FormatCount(top.count), Percent(top.count, column.top_values[0].count)});
  }
  return card;
}

}  // namespace

std::string StatisticsPage(const DataStatistics& data) {
  const std::string verdict =
      data.passed ? "no problems" : CountOf(std::ssize(data.problems), "problem");
  Page page{.title = "Data validation · " + verdict,
            .verdict = verdict,
            .about = Formatted("{} and {}, by Joist {}", CountOf(data.rows, "row"),
                               CountOf(std::ssize(data.columns), "column"), Version()),
            .problems = data.problems};
  for (const ColumnStatistics& column : data.columns)
    page.columns.push_back(CardOf(column, data.rows));
  return RenderPage(kPage, formats::ToJson(ToRow(page)));
}

}  // namespace joist::ml
