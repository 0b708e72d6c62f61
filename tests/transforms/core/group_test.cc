#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "joist/base/units.h"
#include "joist/transforms/core/group_by_key.h"
#include "tests/transforms/core/support.h"

namespace joist {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

using Group = KV<std::string, std::vector<int>>;

TEST(GroupByKeyTest, GathersEachKeysValues) {
  Pipeline p;
  const auto groups = p | Create<KV<std::string, int>>({{"a", 1}, {"", 2}, {"a", 3}}) |
                      GroupByKey() | Map([](const auto& group) {
                        Group sorted{group.key, group.value.ToVector()};
                        std::ranges::sort(sorted.value);
                        return sorted;
                      });
  EXPECT_THAT(RunAndGather(groups), UnorderedElementsAre(Group{"a", {1, 3}}, Group{"", {2}}));
}

TEST(GroupByKeyTest, BothZerosAreOneKey) {
  Pipeline p;
  const auto sizes = p | Create<KV<double, int>>({{0.0, 1}, {-0.0, 2}}) | GroupByKey() |
                     Map([](const auto& group) { return group.value.size(); });
  EXPECT_THAT(RunAndGather(sizes), ElementsAre(2));
}

TEST(GroupByKeyTest, OneKeysValuesMayExceedTheMemoryLimit) {
  Pipeline p({.memory_limit = kMiB});
  const auto totals =
      Gather(p | Impulse() | FlatMap([](const std::string&, Output<KV<int, std::string>>& out) {
               for (int i = 0; i < 50'000; ++i)
                 out({i % 10 == 0 ? i + 1 : 0, std::string(100, 'x')});
             }) |
             GroupByKey() | Map([](const auto& group) {
               std::size_t bytes = 0;
               for (int pass = 0; pass < 2; ++pass) {
                 for (const std::string& value : group.value) bytes += value.size();
               }
               return bytes / 2;
             }));
  EXPECT_GT(joist::Run(p).counter("spilled_bytes"), 4'000'000);
  std::map<std::size_t, int> keys_by_bytes;
  for (const std::size_t bytes : *totals) ++keys_by_bytes[bytes];
  EXPECT_EQ(keys_by_bytes, (std::map<std::size_t, int>{{100, 5'000}, {4'500'000, 1}}));
}

TEST(GroupByKeyTest, RowsKeepTheirSchemaWhetherOrNotItIsDeclared) {
  const Schema schema({{"id", {.kind = FieldType::kInt64}}, {"name", FieldType().Nullable()}});
  const Row row(schema, {7, Value()});
  Pipeline p;
  const auto keyed = p | Create({row}) | WithKeys([](const Row& r) { return r; });
  EXPECT_EQ(keyed.schema(), schema);
  const auto undeclared = keyed | GroupByKey() | Map([](const auto& group) {
                            return std::vector{group.key, *group.value.begin()};
                          });
  EXPECT_THAT(RunAndGather(undeclared | Reshuffle()), ElementsAre(std::vector{row, row}));
}

}  // namespace
}  // namespace joist
