#include "joist/transforms/ml/validation/checks.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"

namespace joist::ml {
namespace {

const std::vector<std::string> kTypes = {"number", "integer", "bool", "text",
                                         "bytes",  "image",   "list"};

double Share(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// A reader tells integers from other numbers by those that it happens to meet.
std::string Family(const std::string& type) {
  return absl::StrReplaceAll(type, {{"integer", "number"}});
}

void CheckType(const std::string& wanted, ColumnStatistics& column) {
  const bool suits = wanted == "list"    ? column.type.starts_with("list")
                     : wanted == "image" ? column.type == "bytes"
                                         : wanted == column.type || wanted == Family(column.type);
  if (!suits) return column.problems.push_back(Formatted("is {}, not {}", column.type, wanted));
  const std::int64_t others = column.count - (column.widths ? column.widths->count : 0);
  if (wanted == "image" && others > 0) {
    column.problems.push_back(Formatted("is no image in {}", CountOf(others, "row")));
  }
}

void CheckRange(std::string_view what, const std::optional<NumberStatistics>& found,
                std::optional<double> least, std::optional<double> most, ColumnStatistics& column) {
  if (!least && !most) return;
  if (!found)
    return column.problems.push_back(Formatted("has no {} to check: it is {}", what, column.type));
  if (least && found->min < *least) {
    column.problems.push_back(Formatted("has the {} {}, below {}", what, found->min, *least));
  }
  if (most && found->max > *most) {
    column.problems.push_back(Formatted("has the {} {}, above {}", what, found->max, *most));
  }
}

void ApplyRule(const ColumnRule& rule, std::int64_t rows, ColumnStatistics& column) {
  if (Share(column.missing, rows) > rule.max_missing.value_or(0)) {
    column.problems.push_back(Formatted("is missing in {} of {}, and max_missing is {}",
                                        FormatCount(column.missing), CountOf(rows, "row"),
                                        rule.max_missing.value_or(0)));
  }
  if (column.count == 0 && !column.lengths) return;  // Nothing tells what it would hold.
  if (rule.type) CheckType(*rule.type, column);
  CheckRange("length", column.lengths, rule.min_length, rule.max_length, column);
  if (column.count == 0) return;
  if ((rule.min || rule.max) && column.infinite > 0) {
    column.problems.push_back(Formatted("has {}", CountOf(column.infinite, "infinite number")));
  }
  CheckRange("number", column.numbers, rule.min, rule.max, column);
  CheckRange("image width", column.widths, rule.min_side, rule.max_side, column);
  if (column.heights)
    CheckRange("image height", column.heights, rule.min_side, rule.max_side, column);
  if (column.unexpected_example) {
    column.problems.push_back(Formatted("has {} outside those allowed, such as {:?}",
                                        CountOf(column.unexpected, "value"),
                                        *column.unexpected_example));
  }
}

// Kolmogorov and Smirnov's distance: the widest gap between the shares that lie at or below a
// value.
double Distance(const std::optional<NumberStatistics>& a,
                const std::optional<NumberStatistics>& b) {
  if (!a || !b) return a || b ? 1 : 0;
  const auto share = [](const NumberStatistics& of, double x) {
    return Share(std::ranges::upper_bound(of.percentiles, x) - of.percentiles.begin(),
                 NumberStatistics::kPercentiles);
  };
  double widest = 0;
  for (const auto* points : {&a->percentiles, &b->percentiles}) {
    for (const double x : *points) widest = std::max(widest, std::abs(share(*a, x) - share(*b, x)));
  }
  return widest;
}

// The most by which a top value of `a` is surely more frequent than in `b`.
double Gain(const ColumnStatistics& a, const ColumnStatistics& b) {
  const bool lists_all = b.distinct == std::ssize(b.top_values);
  const std::int64_t most_unlisted =
      lists_all || b.top_values.empty() ? 0 : b.top_values.back().count;
  // Long texts that start alike are shown alike, so they count as one.
  const auto count_in = [](const ColumnStatistics& column, const std::string& value) {
    std::int64_t count = 0;
    for (const TopValue& top : column.top_values) count += top.value == value ? top.count : 0;
    return count;
  };
  double most = 0;
  for (const TopValue& top : a.top_values) {
    const std::int64_t other = std::max(count_in(b, top.value), most_unlisted);
    most = std::max(most, Share(count_in(a, top.value), a.count) - Share(other, b.count));
  }
  return most;
}

void Compare(const ColumnStatistics& before, double missing_before, double missing_now,
             double max_drift, ColumnStatistics& column) {
  std::vector<std::pair<double, const char*>> drifts = {
      {std::abs(missing_now - missing_before), "share of missing values"}};
  if (column.count > 0 && before.count > 0) {
    if (Family(column.type) != Family(before.type)) {
      return column.problems.push_back(
          Formatted("is {}, and was {} in the baseline", column.type, before.type));
    }
    drifts.emplace_back(Distance(before.numbers, column.numbers), "numbers");
    drifts.emplace_back(Distance(before.widths, column.widths), "image widths");
    drifts.emplace_back(Distance(before.heights, column.heights), "image heights");
    drifts.emplace_back(std::max(Gain(before, column), Gain(column, before)),
                        "most frequent values");
    if (column.type.starts_with("list"))
      drifts.emplace_back(Distance(before.lengths, column.lengths), "lengths");
  }
  const auto [drift, what] =
      std::ranges::max(drifts, {}, [](const auto& pair) { return pair.first; });
  column.drift = drift;
  if (drift > max_drift) {
    column.problems.push_back(
        Formatted("has drifted by {:.3f} in its {}, and max_drift is {}", drift, what, max_drift));
  }
}

template <typename Data>
auto* FindColumn(Data& data, const std::string& name) {
  const auto found = std::ranges::find(data.columns, name, &ColumnStatistics::name);
  return found == data.columns.end() ? nullptr : &*found;
}

void CompareAll(const ValidateDataSettings& settings, const DataStatistics& baseline,
                DataStatistics& data) {
  if (data.rows == 0 && baseline.rows > 0)
    data.problems.emplace_back("there are no rows, unlike in the baseline");
  for (const ColumnStatistics& before : baseline.columns) {
    if (FindColumn(data, before.name) || std::ranges::contains(settings.ignore_drift, before.name))
      continue;
    data.problems.push_back(Formatted("the baseline's column {:?} is not there", before.name));
  }
  for (ColumnStatistics& column : data.columns) {
    if (std::ranges::contains(settings.ignore_drift, column.name)) continue;
    if (const ColumnStatistics* before = FindColumn(baseline, column.name)) {
      Compare(*before, Share(before->missing, baseline.rows), Share(column.missing, data.rows),
              settings.max_drift, column);
    } else {
      column.problems.emplace_back("is not in the baseline");
    }
  }
}

}  // namespace

void CheckRule(const ColumnRule& rule) {
  if (rule.type && !std::ranges::contains(kTypes, *rule.type)) {
    throw UsageError(Formatted("there is no type \"{}\"", *rule.type),
                     {.help = Suggest(*rule.type, kTypes)});
  }
  if (rule.max_missing && !(*rule.max_missing >= 0 && *rule.max_missing <= 1)) {
    throw UsageError("max_missing is a share, from 0 to 1");
  }
  if (std::isnan(rule.min.value_or(0)) || std::isnan(rule.max.value_or(0))) {
    throw UsageError("min and max cannot be NaN");
  }
}

DataStatistics ReadBaseline(const std::string& path) {
  auto baseline = ReadDocument<DataStatistics>(kStatistics, path);
  for (const ColumnStatistics& column : baseline.columns) {
    for (const auto* numbers :
         {&column.numbers, &column.lengths, &column.widths, &column.heights}) {
      if (!*numbers || ((*numbers)->percentiles.size() == NumberStatistics::kPercentiles &&
                        std::ranges::is_sorted((*numbers)->percentiles))) {
        continue;
      }
      throw Error(
          path + " is damaged",
          {.cause = Formatted("the column {:?} lacks 101 rising percentiles", column.name)});
    }
  }
  return baseline;
}

void Judge(const ValidateDataSettings& settings, const std::optional<DataStatistics>& baseline,
           DataStatistics& data) {
  if (data.rows < settings.min_rows) {
    data.problems.push_back(Formatted("the data has {}, and min_rows is {}",
                                      CountOf(data.rows, "row"), settings.min_rows));
  }
  for (const ColumnRule& rule : settings.schema) {
    if (ColumnStatistics* column = FindColumn(data, rule.column)) {
      ApplyRule(rule, data.rows, *column);
    } else {
      std::vector<std::string> names;
      names.reserve(data.columns.size());
      for (const ColumnStatistics& other : data.columns) names.push_back(other.name);
      data.problems.push_back(
          Formatted("there is no column {:?}; {}", rule.column, Suggest(rule.column, names)));
    }
  }
  if (baseline) CompareAll(settings, *baseline, data);
  for (const ColumnStatistics& column : data.columns) {
    for (const std::string& problem : column.problems) {
      data.problems.push_back(Formatted("{:?} {}", column.name, problem));
    }
  }
  data.passed = data.problems.empty();
}

}  // namespace joist::ml
