#include "joist/transforms/ml/validate_data.h"

#include <algorithm>

#include "joist/model/settings.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/ml/setting_place.h"
#include "joist/transforms/ml/validation/checks.h"
#include "joist/transforms/ml/validation/page.h"
#include "joist/transforms/ml/validation/profile.h"
#include "joist/transforms/ml/validation/verdict.h"
#include "joist/transforms/ml/whole_input.h"

namespace joist {
namespace ml {
namespace {

using KeyedProfile = KV<std::int64_t, Profile>;  // By column.

struct Described {
  std::int64_t column = 0;
  std::int64_t rows = 0;
  ColumnStatistics statistics;
};
JOIST_SCHEMA(Described, column, rows, statistics);

struct ProfileFn {
  void Process(const Row& row, Output<KeyedProfile>& /*out*/) {
    for (std::size_t i = profilers.size(); i < columns.size(); ++i)
      profilers.emplace_back(columns[i]);
    for (Profiler& profiler : profilers) profiler.Add(row);
  }
  void FinishBundle(Output<KeyedProfile>& out) {
    for (std::int64_t i = 0; i < std::ssize(profilers); ++i) out({i, profilers[i].Export()});
    profilers.clear();
  }

  std::vector<Column> columns;
  std::vector<Profiler> profilers;
};

std::vector<Column> ColumnsWithRules(Schema schema, const std::vector<ColumnRule>& rules) {
  std::vector<Column> columns = ColumnsOf(schema);
  std::set<std::string> ruled;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    InSetting({"schema", std::to_string(i)}, [&] {
      CheckRule(rules[i]);
      if (!ruled.insert(rules[i].column).second) throw UsageError("a column has two rules");
      const auto column = std::ranges::find(columns, rules[i].column, &Column::name);
      if (column == columns.end()) return;  // That is a problem of the data, not of the rule.
      for (const std::string& value : rules[i].values) column->Allow(value);
    });
  }
  return columns;
}

DataStatistics Assemble(const std::vector<Column>& columns, const Iterable<Described>& all) {
  DataStatistics data;
  for (const Column& column : columns) data.columns.push_back(Profiler(column).Describe());
  for (const Described& described : all) {
    data.rows = described.rows;
    data.columns[described.column] = described.statistics;
  }
  return data;
}

PCollection<Row> Validate(const PCollection<Row>& rows, const ValidateDataSettings& settings) {
  if (!(settings.max_drift >= 0 && settings.max_drift <= 1)) {
    throw SettingError({"max_drift"}, "max_drift is from 0 to 1");
  }
  const std::vector<Column> columns = ColumnsWithRules(rows.schema(), settings.schema);
  // Read at the launch, so the new statistics may replace it.
  const auto baseline = rows.pipeline().Once("baseline", [&] {
    return settings.baseline_path.empty() ? std::nullopt
                                          : std::optional(ReadBaseline(settings.baseline_path));
  });

  const auto merge = [columns](const KV<std::int64_t, Iterable<Profile>>& group,
                               Output<Described>& out) {
    Profiler total(columns[group.key]);
    for (const Profile& part : group.value) total.Merge(part);
    out({group.key, total.rows(), total.Describe()});
  };
  const auto check = [columns, settings, baseline](const Iterable<Described>& all,
                                                   Output<Row>& out) {
    DataStatistics data = Assemble(columns, all);
    Judge(settings, baseline, data);
    // Data that has failed must not become the baseline by which a second try would pass.
    const bool keeps_baseline = !data.passed && settings.statistics_path == settings.baseline_path;
    if (!settings.statistics_path.empty() && !keeps_baseline) {
      PublishFile(settings.statistics_path, ToDocument(kStatistics, ToRow(data)));
    }
    if (!settings.report_path.empty()) PublishFile(settings.report_path, StatisticsPage(data));
    Enforce("the data", data.problems, settings.fail, settings.report_path);
    for (const ColumnStatistics& column : data.columns) out(ToRow(column));
  };
  const auto described = AllAtOnce(rows, "ValidateData") |
                         ParDo(ProfileFn{columns}).Named("Profile") | GroupByKey() |
                         ParDo(merge).Named("Merge");
  return WithAll<Row>(described, "Check", check).WithSchema(SchemaOf<ColumnStatistics>());
}

RowCollections Expand(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const auto settings = FromRow<ValidateDataSettings>(config);
  const PCollection<Row>& rows = inputs.at("input");
  const PCollection<Row> statistics = Validate(rows, settings);
  if (!settings.pass_rows) return {{"output", statistics}};
  const auto pass = [](Row&& row, const Iterable<Row>& /*checked*/, Output<Row>& out) {
    out(std::move(row));
  };
  return {{"output",
           (rows | ParDo(pass, AsIterable(statistics)).Named("Pass")).WithSchema(rows.schema())}};
}

}  // namespace
}  // namespace ml

RowsToRows ValidateData(const ValidateDataSettings& settings) {
  return UseBuiltIn(RegisterValidateData, "ValidateData", ConfigFrom(settings));
}

void RegisterValidateData(Registry& registry) {
  registry.Add({.name = "ValidateData",
                .description = "Computes each column's statistics, and checks them against rules "
                               "or an earlier run's.",
                .config = DeclareConfig<ValidateDataSettings>(),
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = ml::Expand});
}

}  // namespace joist
