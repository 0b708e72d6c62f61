#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"
#include "joist/model/window_coders.h"

namespace joist {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

enum class Grade { kLow = -1, kMiddle = 0, kHigh = 1 };

struct Item {
  bool operator==(const Item&) const = default;

  std::int16_t count = 0;
  std::optional<float> price;
};
JOIST_SCHEMA(Item, count, price);

struct Order {
  bool operator==(const Order&) const = default;

  std::string user;
  std::optional<std::int32_t> coupon;
  std::vector<Item> items;
  std::map<std::string, std::optional<bool>> flags;
  std::uint32_t size = 0;
  Bytes photo;
  Timestamp at;
  Grade grade = Grade::kLow;
  std::optional<Item> gift;
};
JOIST_SCHEMA(Order, user, coupon, items, flags, size, photo, at, grade, gift);

const std::vector<Order> kOrders = {
    {"ada",
     -7,
     {{-2, 1.5F}, {3, {}}},
     {{"a", true}, {"b", {}}},
     4'000'000'000,
     "\xff",
     {-5},
     Grade::kHigh,
     Item()},
    {},
};

TEST(StructSchemaTest, DescribesEveryField) {
  EXPECT_EQ(SchemaOf<Item>().ToString(), "{count: int16, price: float?}");
  EXPECT_EQ(Describe(Item{2, {}}), "{count: 2, price: null}");
}

TEST(StructSchemaTest, AStructEncodesAsItsRowDoes) {
  for (const Order& order : kOrders) {
    ByteWriter as_row;
    as_row.schema = SchemaOf<Order>();
    Coder<Row>::Encode(ToRow(order), as_row);
    EXPECT_EQ(as_row.view(), Encode(order));
    EXPECT_EQ(FromRow<Order>(Decode<Row>(Encode(ToRow(order)))), order);
  }
}

TEST(StructSchemaTest, DecodingLeavesNothingOfTheOlderValue) {
  Order slot;
  for (const Order& order : kOrders) {
    const std::string encoded = Encode(order);
    ByteReader in(encoded);
    Coder<Order>::Decode(in, slot);
    EXPECT_EQ(slot, order);
  }
}

TEST(StructSchemaTest, FromRowBindsByNameAndChecksRanges) {
  EXPECT_EQ(FromRow<Item>(MakeConfig({{"other", "x"}, {"count", 3}})), (Item{3, {}}));
  EXPECT_THAT([] { FromRow<Item>(MakeConfig({{"count", 40'000}})); },
              ThrowsMessage<Error>(HasSubstr("field \"count\": 40000 does not fit")));
}

TEST(CoderTest, EveryTruncationIsAnError) {
  const std::string encoded = Encode(kOrders[0]);
  for (std::size_t size = 0; size < encoded.size(); ++size) {
    EXPECT_THROW(Decode<Order>(encoded.substr(0, size)), Error) << size;
  }
}

TEST(CoderTest, PanesRoundTrip) {
  for (const Pane pane :
       {Pane(), Pane{Pane::kEarly, true, false, 0, -1}, Pane{Pane::kEarly, false, false, 3, -1},
        Pane{Pane::kOnTime, false, true, 3, 0}, Pane{Pane::kLate, false, false, 2, 2}}) {
    EXPECT_EQ(Decode<Pane>(Encode(pane)), pane);
  }
}

TEST(WindowFnTest, AssignsWindowsBeforeTheEpochToo) {
  std::vector<Window> windows;
  SlidingWindows(Millis(10), Millis(5), Millis(1)).Assign({-5}, windows);
  EXPECT_THAT(windows, ElementsAre(Window{{-9}, {1}}, Window{{-14}, {-4}}));
  EXPECT_THROW(FixedWindows(Millis(0)), UsageError);
}

TEST(PipelineTest, OptionsMayBeSpelledAsInAnyBeamSdk) {
  Pipeline p({.arguments = {"--maxRows=3", "--in_file", "a", "--stray"}});
  EXPECT_EQ(p.option("max-rows", 0), 3);
  EXPECT_EQ(p.option("in-file"), "a");
  EXPECT_EQ(p.option("absent", "b"), "b");
  EXPECT_THROW(p.option("absent"), UsageError);
  EXPECT_THROW(p.option("in-file", 0), UsageError);
  EXPECT_THAT(p.unread_arguments(), ElementsAre("--stray"));
}

TEST(PipelineTest, OnceCallsItsFunctionOnce) {
  Pipeline p;
  int calls = 0;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(p.Once("n", [&] { return ++calls; }), 1);
}

Registry MakeRegistry() {
  Registry registry;
  registry.Add({.name = "Scale",
                .config = {{.name = "path"},
                           {.name = "by", .type = {.kind = FieldType::kDouble}, .fallback = 2}},
                .resolve = [](Row& config) { config["path"] = "/" + config["path"].AsString(); },
                .expand = [](Pipeline&, const Row&, const RowCollections& in) { return in; }});
  return registry;
}

TEST(RegistryTest, TheGraphRecordsTheResolvedConfiguration) {
  Pipeline p;
  MakeRegistry().Apply(p, "Scale", MakeConfig({{"path", "a"}}));
  ASSERT_EQ(p.graph().built_ins.size(), 1);
  EXPECT_EQ(Describe(p.graph().built_ins[0].config), R"({path: "/a", by: 2})");
}

TEST(CoderTest, ASchemaThatNestsOver1000LevelsIsDamaged) {
  const auto nested = [](int levels) {
    return "\1\1a" + std::string(levels - 1, FieldType::kArray << 2) + char{FieldType::kInt64 << 2};
  };
  EXPECT_EQ(Decode<Schema>(nested(1000)).size(), 1);
  EXPECT_THROW(Decode<Schema>(nested(1001)), Error);
  EXPECT_THROW(Decode<Schema>(nested(1'000'000)), Error);
}

TEST(CoderTest, AWindowThatStartsBeforeAllTimeIsDamaged) {
  EXPECT_THROW(Decode<Window>(std::string(8, '\0') + '\1'), Error);
}

TEST(DescribeTest, ALongTextIsCutBetweenCharacters) {
  std::string text;
  while (text.size() < 400) text += "é";
  EXPECT_THAT(Describe(text), testing::EndsWith("é..."));
}

TEST(RegistryTest, AWrongNameOrSettingIsAUsageError) {
  const auto refused = [](const char* name, const Row& config, const char* message) {
    Pipeline p;
    EXPECT_THAT([&] { MakeRegistry().Apply(p, name, config); },
                ThrowsMessage<UsageError>(HasSubstr(message)));
  };
  refused("Scales", Row(), "did you mean \"Scale\"?");
  refused("Scale", Row(), "needs the setting \"path\"");
  refused("Scale", MakeConfig({{"path", 1}}), "takes string, not 1");
  refused("Scale", MakeConfig({{"path", "a"}, {"buy", 1}}), "did you mean \"by\"?");
}

}  // namespace
}  // namespace joist
