// The row transforms from C++. tests/interop/beam_yaml judges them through YAML files.

#include <gtest/gtest.h>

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
