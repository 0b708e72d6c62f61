// Beam's coders, and the encoding of Datums.

#include <array>
#include <map>
#include <optional>

#include "joist/expr/text.h"
#include "joist/expr/values.h"
#include "joist/model/element.h"
#include "joist/model/iterable.h"
#include "joist/model/row.h"
#include "joist/model/struct_schema.h"
#include "joist/model/window_coders.h"
#include "tests/fuzz/fuzz.h"

namespace joist::fuzz {
namespace {

struct Point {
  float x = 1;
  std::optional<std::int16_t> y;
};
JOIST_SCHEMA(Point, x, y);

struct Record {
  bool flag = true;
  std::int32_t count = -5;
  Timestamp time{7};
  Bytes bytes = "\xFF";
  std::vector<std::optional<Point>> points = {Point(), std::nullopt};
  std::map<std::string, double> scores = {{"a", 0.5}};
};
JOIST_SCHEMA(Record, flag, count, time, bytes, points, scores);

using Group = KV<std::string, Iterable<std::int64_t>>;
using Header = std::tuple<Timestamp, std::vector<Window>, Pane>;

template <typename T>
void Check(std::string_view bytes) {
  T value;
  try {
    value = Decode<T>(bytes);
  } catch (const Error& error) {
    return RequireClear(error);
  }
  const std::string again = Encode(value);
  Require(Encode(Decode<T>(again)) == again, "what is decoded survives encoding", Describe(value));
}

void CheckDatum(std::string_view bytes) {
  expr::Arena arena;
  ByteReader in(bytes);
  Datum value;
  try {
    value = expr::DecodeDatum(in, arena);
  } catch (const Error& error) {
    return RequireClear(error);
  }
  ByteWriter out;
  expr::EncodeDatum(value, out);
  in = ByteReader(out.view());
  Require(expr::Repr(expr::DecodeDatum(in, arena)) == expr::Repr(value),
          "a Datum survives encoding");
}

// The first byte chooses the coder.
const Target kCoders(
    "coders",
    [](std::string_view input) {
      constexpr std::array kChecks = {Check<Row>, Check<Record>, Check<Group>, Check<Header>,
                                      CheckDatum};
      if (!input.empty())
        kChecks[static_cast<std::uint8_t>(input[0]) % kChecks.size()](input.substr(1));
    },
    [] {
      const Row row = ToRow(Record());
      expr::Arena arena;
      ByteWriter datum;
      expr::EncodeDatum(expr::Expand(row, arena), datum);
      const Pane late{.timing = Pane::kLate, .index = 3, .on_time_index = 1};
      return Inputs{'\0' + Encode(row), '\1' + Encode(Record()),
                    '\2' + Encode(KV<std::string, std::vector<std::int64_t>>{"k", {1, -1}}),
                    '\3' + Encode(Header({5}, {{{0}, {10}}, {}}, late)),
                    '\4' + std::string(datum.view())};
    });

}  // namespace
}  // namespace joist::fuzz
