// The C++ side of bench/survey_cases.py: the same jobs as a user would write them, on structs.

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "joist/launch/main.h"
#include "joist/transforms/core/core.h"
#include "joist/transforms/image/image_steps.h"
#include "joist/transforms/io/io.h"
#include "joist/transforms/ml/ml.h"

namespace {

using joist::KV;
using joist::Output;
using joist::PCollection;
using joist::Pipeline;
using joist::Row;
using Text = std::optional<std::string>;

struct Place {
  double lat = 0;
  std::string city;
};
JOIST_SCHEMA(Place, lat, city);

struct Event {
  std::int64_t id = 0;
  Text user;
  std::string country;
  std::optional<double> price;
  std::int64_t quantity = 0;
  std::int64_t time = 0;
  Text caption;
  std::optional<std::vector<std::string>> tags;
  std::optional<Place> place;
};
JOIST_SCHEMA(Event, id, user, country, price, quantity, time, caption, tags, place);

struct Sale {
  std::int64_t id = 0;
  Text user;
  std::string country;
  std::optional<double> price;
  std::int64_t quantity = 0;
  std::int64_t time = 0;
};
JOIST_SCHEMA(Sale, id, user, country, price, quantity, time);

// A struct names only the fields that its job needs, so the others are not read.
struct Order {
  std::int64_t id = 0;
  std::string country;
  std::int64_t quantity = 0;
  std::int64_t time = 0;
};
JOIST_SCHEMA(Order, id, country, quantity, time);

struct Tagged {
  std::int64_t id = 0;
  std::vector<std::string> tags;
};
JOIST_SCHEMA(Tagged, id, tags);

struct Pair {
  Text key;
  std::optional<std::int64_t> value;
};
JOIST_SCHEMA(Pair, key, value);

std::string Parts(Pipeline& p) { return p.option("input") + "/part*"; }
std::string Prefix(Pipeline& p) { return p.option("output") + "/part"; }

template <typename T>
PCollection<T> Read(Pipeline& p) {
  return p | joist::ReadParquet<T>(Parts(p));
}

template <typename T>
void Write(const PCollection<T>& rows) {
  rows | joist::WriteParquet(Prefix(rows.pipeline()));
}

void CopyLines(Pipeline& p, bool from_text) {
  if (!from_text) {
    Read<Row>(p) | joist::Map([](const Row& row) {
      return row[0].is_null() ? std::string_view() : row[0].AsString();
    }) | joist::WriteText(Prefix(p));
    return;
  }
  const joist::Schema schema({{"line", {}}});
  const auto wrap = [schema](const std::string& line) { return Row(schema, {line}); };
  Write(p | joist::ReadText(Parts(p)) | joist::Map(wrap));
}

void Copy(Pipeline& p) {
  const std::string from = p.option("from");
  const std::string to = p.option("to");
  const joist::ShardOptions shards{p.option("suffix", "")};
  if (from == "Text" || to == "Text") return CopyLines(p, from == "Text");
  if (from == "TFRecord") return Write(p | joist::ReadTfRecord(Parts(p)));
  if (from == "WebDataset") return Write(p | joist::ReadWebDataset(Parts(p)));
  if (to == "TFRecord" || to == "WebDataset") {
    Read<Row>(p) |
        (to == "TFRecord" ? joist::WriteTfRecord : joist::WriteWebDataset)(Prefix(p), shards);
    return;
  }
  p |
      (from == "Json"   ? joist::ReadJsonLines<Event>(Parts(p))
       : from == "Csv"  ? joist::ReadCsv<Event>(Parts(p))
       : from == "Avro" ? joist::ReadAvro<Event>(Parts(p))
                        : joist::ReadParquet<Event>(Parts(p))) |
      (to == "Json"   ? joist::WriteJsonLines(Prefix(p), shards)
       : to == "Csv"  ? joist::WriteCsv(Prefix(p), shards)
       : to == "Avro" ? joist::WriteAvro(Prefix(p), shards, {.codec = "deflate"})
                      : joist::WriteParquet(Prefix(p), shards));
}

template <typename T>
void SumQuantities(const PCollection<T>& rows, auto key) {
  const auto keyed = [key](const T& row, Output<KV<Text, std::int64_t>>& out) {
    out.Slot().key = row.*key;
    out.Slot().value = row.quantity;
    out.Commit();
  };
  Write(rows | joist::ParDo(keyed) | joist::SumPerKey() |
        joist::WindowInto(joist::GlobalWindows()) |
        joist::Map([](const auto& sum) { return Pair{sum.key, sum.value}; }));
}

void Window(Pipeline& p) {
  const auto time = [](const Order& order) { return joist::Timestamp{order.time * 1000}; };
  SumQuantities(Read<Order>(p) | joist::WithTimestamps(time) |
                    joist::WindowInto(joist::FixedWindows(joist::Minutes(10))),
                &Order::country);
}

// The smaller side is a side input, as Beam's guide advises.
void Join(Pipeline& p) {
  const auto users =
      p | joist::ReadParquet<Pair>(p.option("input") + "/users.parquet") |
      joist::Map([](const Pair& user) { return KV{user.key.value_or(""), user.value}; });
  const auto look_up =
      [](const Sale& sale,
         const std::unordered_map<std::string, std::optional<std::int64_t>>& known) {
        const auto found = sale.user ? known.find(*sale.user) : known.end();
        return Pair{sale.country, found == known.end() ? std::nullopt : found->second};
      };
  Write(Read<Sale>(p) | joist::Map(look_up, joist::AsMap(users)));
}

void OnStructs(Pipeline& p, const std::string& job) {
  if (job == "explode") {
    return Write(Read<Tagged>(p) | joist::ParDo([](const Tagged& row, Output<Pair>& out) {
                   for (const std::string& tag : row.tags) out({tag, row.id});
                 }));
  }
  if (job == "map") {
    return Write(Read<Order>(p) | joist::Map([](const Order& order) {
                   return Pair{order.country + '/' + std::to_string(order.quantity),
                               order.id * order.quantity};
                 }));
  }
  const PCollection<Sale> sales = Read<Sale>(p);
  if (job == "reshuffle") return Write(sales | joist::Reshuffle());
  if (job == "filter") {
    return Write(sales |
                 joist::Filter([](const Sale& s) { return s.price > 70 && s.country != "Česko"; }));
  }
  if (job == "combine") return SumQuantities(sales, &Sale::user);
  if (job != "partition") throw joist::UsageError("there is no job " + job);
  const auto parts = sales | joist::Partition(3, [](const Sale& s) {
                       return s.quantity < 3 ? 0 : s.quantity > 7 ? 1 : 2;
                     });
  Write(std::vector{parts[0], parts[1]} | joist::Flatten());
}

void Learn(Pipeline& p) {
  Write(p | joist::ReadParquet(Parts(p), {.columns = {{"user"}, {"price"}}}) |
        joist::MLTransform({.write_artifact_location = p.option("output") + "/saved",
                            .transforms = {{"ComputeAndApplyVocabulary", {.columns = {"user"}}},
                                           {"ScaleToZScore", {.columns = {"price"}}}},
                            .keep_scalars = true}));
}

void Infer(Pipeline& p) {
  const auto rows = (Read<Row>(p) | joist::RunInference({p.option("input") + "/model.onnx"})).rows;
  const joist::Schema schema({rows.schema()[1]});
  Write(rows | joist::Map([schema](const Row& row) { return Row(schema, {row[1]}); }));
}

void OnImages(Pipeline& p, const std::string& job) {
  const PCollection<Row> files = (p | joist::ReadJsonLines(p.option("input") + "/manifest.jsonl") |
                                  joist::FetchImages({}, {.image_root = {p.option("input")}}))
                                     .rows;
  if (job == "FetchImages") return Write(files);
  Write((files | (job == "DecodeImages"   ? joist::DecodeImages()
                  : job == "ResizeImages" ? joist::ResizeImages()
                                          : joist::EncodeImages()))
            .rows);
}

}  // namespace

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](Pipeline& p) {
    const std::string job = p.option("job");
    if (job == "copy") return Copy(p);
    if (job == "window") return Window(p);
    if (job == "join") return Join(p);
    if (job == "learn") return Learn(p);
    if (job == "describe") return Write(Read<Row>(p) | joist::ValidateData({}));
    if (job == "judge") return Write(Read<Row>(p) | joist::ValidateModel({}));
    if (job == "infer") return Infer(p);
    job.ends_with("Images") ? OnImages(p, job) : OnStructs(p, job);
  });
}
