// The row transforms from C++. tests/interop/beam_yaml judges them through YAML files.

#include <gtest/gtest.h>

#include <map>

#include "joist/launch/job.h"
#include "joist/transforms/core/assert_that.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/test_stream.h"
#include "joist/transforms/core/window_into.h"
#include "joist/transforms/rows/register.h"

namespace joist {
namespace {

class RowsTest : public testing::Test {
 protected:
  RowsTest() { RegisterRowTransforms(registry_); }

  PCollection<Row> Apply(const char* name, const Row& config, const PCollection<Row>& input) {
    return registry_.Apply(p_, name, config, {{"input", input}}).at("output");
  }
  Row Sale(Value user, int price) const { return {schema_, {std::move(user), price}}; }

  const Schema schema_{{{"user", {FieldType::kBytes, true}}, {"price", {FieldType::kInt64}}}};
  Registry registry_;
  Pipeline p_;
};

TEST_F(RowsTest, ANullKeyIsNoOtherKey) {
  auto rows = p_ | Create({Sale({}, 1), Sale("\xFF", 2), Sale("", 4), Sale("", 8)});
  rows = Apply("Combine",
               MakeConfig({{"group_by", Value::List{"user"}}, {"combine", "{price: sum}"}}), rows);
  AssertThat(rows).ContainsInAnyOrder({Sale({}, 1), Sale("\xFF", 2), Sale("", 12)});
  joist::Run(p_);
}

TEST_F(RowsTest, ReshuffleKeepsEachRowAndItsTimestamp) {
  std::vector<Row> sales;
  std::vector<Row> expected;
  for (int i = 0; i < 9000; ++i) {
    const Value user = i % 7 == 0 ? Value() : Value(std::string(i % 2000 == 1 ? 50'000 : 3, 'u'));
    sales.push_back(Sale(user, i));
    expected.push_back(Sale(user, i + i / 100));
  }
  // From one element, so that one thread sees enough rows to make large blocks.
  const auto stamp = [&](int, Output<Row>& out) {
    for (const Row& row : sales) out.At({row[1].AsInt() / 100}, row);
  };
  const auto add_time = [&](const Row& row, Output<Row>& out, Context& context) {
    out(Row(schema_, {row[0], row[1].AsInt() + context.timestamp().millis}));
  };
  const auto rows = (p_ | Create({0}) | ParDo(stamp)).WithSchema(schema_);
  AssertThat(Apply("Reshuffle", MakeConfig({}), rows) | ParDo(add_time))
      .ContainsInAnyOrder(expected);
  joist::Run(p_);
}

TEST_F(RowsTest, AJoinKeepsTheSessionsOfEachKeyApart) {
  const auto sessions = [&](const std::vector<Row>& rows) {
    const auto at = [](const Row& row) { return Timestamp{row[1].AsInt()}; };
    return (p_ | Create(rows) | WithTimestamps(at)).WithSchema(schema_) |
           WindowInto(Sessions(Millis(10)));
  };
  // The rows of "b" would bridge the gap between those of "a".
  const RowCollections inputs = {
      {"left", sessions({Sale("a", 1), Sale("a", 25), Sale("b", 9), Sale({}, 2)})},
      {"right", sessions({Sale("a", 3), Sale("b", 17), Sale({}, 2)})}};
  const Row config = MakeConfig(
      {{"equalities", "user"}, {"type", "left"}, {"fields", "{left: [user], right: [price]}"}});
  const auto joined = registry_.Apply(p_, "Join", config, inputs).at("output");
  const auto row = [&](Value user, Value price) {
    return Row(joined.schema(), {std::move(user), std::move(price)});
  };
  AssertThat(joined).ContainsInAnyOrder({row("a", 3), row("a", {}), row("b", 17), row({}, {})});
  joist::Run(p_);
}

TEST_F(RowsTest, ATimestampFieldMayCountSeconds) {
  const Schema schema({{"at", {.kind = FieldType::kInt64, .logical = "timestamp-seconds"}}});
  auto rows =
      Apply("AssignTimestamps", MakeConfig({{"timestamp", "at"}}), p_ | Create({Row(schema, {7})}));
  rows = Apply("ExtractWindowingInfo", MakeConfig({{"fields", "[timestamp]"}}), rows);
  AssertThat(rows).ContainsInAnyOrder({Row(rows.schema(), {7, 7000})});
  joist::Run(p_);
}

TEST_F(RowsTest, EachRowOfABatchWithBadOnesComesOutOnce) {
  // Batches with a few nulls, with zeros too, with no bad row, and with nothing else.
  const Schema schema({{"id", {FieldType::kInt64}},
                       {"a", {FieldType::kInt64, true}},
                       {"b", {FieldType::kInt64, true}}});
  const std::string share = "9000 // a + (b or 0)";
  std::vector<Row> all;
  std::vector<std::pair<int, int>> good;
  std::vector<Row> kept;
  std::vector<std::pair<int, std::string>> bad;
  for (int i = 0; i < 9000; ++i) {
    const bool is_null = (i < 3500 && i % 7 == 0) || i > 6500;
    const int a = i > 2500 && i < 3500 && i % 100 == 0 ? 0 : i + 1;
    all.push_back(Row(schema, {i, is_null ? Value() : a, i % 2 == 0 ? Value() : 1}));
    if (is_null || a == 0) {
      bad.emplace_back(i, is_null ? "TypeError" : "ZeroDivisionError");
      continue;
    }
    good.emplace_back(i, 9000 / a + i % 2);
    if (good.back().second > 2) kept.push_back(all.back());
  }
  const auto rows_of = [](Schema of, const auto& pairs) {
    std::vector<Row> rows;
    rows.reserve(pairs.size());
    for (const auto& [id, value] : pairs) rows.push_back(Row(of, {id, value}));
    return rows;
  };

  const RowCollections input = {{"input", p_ | Create(all)}};
  const auto mapped = registry_.Apply(
      p_, "MapToFields",
      MakeConfig({{"fields", "{id: id, share: " + share + "}"}, {"keep_errors", true}}), input);
  const auto filtered = registry_.Apply(
      p_, "Filter", MakeConfig({{"keep", share + " > 2"}, {"keep_errors", true}}), input);
  AssertThat(mapped.at("output")).ContainsInAnyOrder(rows_of(mapped.at("output").schema(), good));
  AssertThat(filtered.at("output")).ContainsInAnyOrder(kept);
  for (const RowCollections& outputs : {mapped, filtered}) {
    const auto why = Apply(
        "MapToFields", MakeConfig({{"fields", "{id: element.id, type: \"msg.split('(')[0]\"}"}}),
        outputs.at("errors"));
    AssertThat(why).ContainsInAnyOrder(rows_of(why.schema(), bad));
  }
  joist::Run(p_);
}

TEST_F(RowsTest, LengthCountsCharactersWhereverTheyLie) {
  const Schema schema({{"text", {FieldType::kString}}, {"length", {FieldType::kInt64}}});
  std::vector<Row> texts;
  texts.reserve(400);
  for (int i = 0; i < 400; ++i) {
    texts.push_back(Row(schema, {std::string(i / 20, 'a') + "é東😀" + std::string(i % 20, 'b'),
                                 i / 20 + 3 + i % 20}));
  }
  AssertThat(Apply("Filter", MakeConfig({{"keep", "len(text) == length"}}), p_ | Create(texts)))
      .ContainsInAnyOrder(texts);
  joist::Run(p_);
}

TEST_F(RowsTest, EachRowCountsOnceInEachOfItsWindows) {
  struct Windows {
    const char* setting;
    int size;
    int period;
  };
  std::vector<Row> sales;
  std::vector<Row> bad;
  for (int i = 0; i < 3000; ++i) {
    sales.push_back(Sale(i % 3 == 0 ? "a" : "b", i / 10 + i * 7 % 13));
    if (i % 1400 == 5) sales.push_back(bad.emplace_back(Sale("a", -1)));
  }
  const auto as_rows = p_ | Create(sales);
  const auto as_columns = [&] {
    return Apply("Filter", MakeConfig({{"keep", "True"}}), p_ | Create(sales));
  };
  for (const auto [setting, size, period] :
       {Windows{"{type: fixed, size: 20}", 20, 20},
        Windows{"{type: sliding, size: 50, period: 20}", 50, 20},
        Windows{"{type: sliding, size: 5, period: 20}", 5, 20}}) {
    std::map<std::pair<std::string, std::int64_t>, std::int64_t> sums;
    for (const Row& sale : sales) {
      const std::int64_t time = sale[1].AsInt();
      for (auto start = time / period * period; time >= 0 && start + size > time; start -= period) {
        sums[{sale[0].AsString(), start * 1000}] += time;
      }
    }
    // A step between WindowInto and Combine makes the rows go one by one.
    for (const bool direct : {true, false}) {
      for (const auto& input : {as_rows, as_columns()}) {
        const auto timed = registry_.Apply(
            p_, "AssignTimestamps",
            MakeConfig({{"timestamp", "price if price >= 0 else None"}, {"keep_errors", true}}),
            {{"input", input}});
        auto rows = Apply("WindowInto", MakeConfig({{"windowing", setting}}), timed.at("output"));
        if (!direct) rows = Apply("Filter", MakeConfig({{"keep", "True"}}), rows);
        rows = Apply("Combine",
                     MakeConfig({{"group_by", Value::List{"user"}}, {"combine", "{price: sum}"}}),
                     rows);
        rows = Apply("ExtractWindowingInfo", MakeConfig({{"fields", "[window_start]"}}), rows);
        std::vector<Row> expected;
        expected.reserve(sums.size());
        for (const auto& [key, sum] : sums)
          expected.push_back(Row(rows.schema(), {key.first, sum, key.second}));
        AssertThat(rows).ContainsInAnyOrder(expected);
        AssertThat(Apply("StripErrorMetadata", MakeConfig({}), timed.at("errors")))
            .ContainsInAnyOrder(bad);
      }
    }
  }
  joist::Run(p_);
}

TEST_F(RowsTest, FusedStepsKeepTheWindowsAndPanesOfAStream) {
  const auto sales = TestStream<Row>()
                         .Add(Timestamp{1}, Sale("a", 5))
                         .Add(Timestamp{2}, Sale("a", 1))
                         .Add(Timestamp{1'001}, Sale("a", 3))
                         .AdvanceWatermarkTo(Timestamp{1'500})
                         .Add(Timestamp{3}, Sale("a", 7));
  auto rows = (p_ | sales).WithSchema(schema_) |
              WindowInto(FixedWindows(Seconds(1)), {.allowed_lateness = Minutes(1)});
  rows = Apply("Filter", MakeConfig({{"keep", "price > 1"}}), rows);
  rows = Apply("MapToFields", MakeConfig({{"fields", "{user: user, price: price * 2}"}}), rows);
  rows = Apply("Combine",
               MakeConfig({{"group_by", Value::List{"user"}}, {"combine", "{price: sum}"}}), rows);
  AssertThat(rows).InPanes(Pane::kOnTime).ContainsInAnyOrder({Sale("a", 10), Sale("a", 6)});
  AssertThat(rows).InPanes(Pane::kLate).ContainsInAnyOrder({Sale("a", 14)});
  joist::Run(p_);
}

}  // namespace
}  // namespace joist
