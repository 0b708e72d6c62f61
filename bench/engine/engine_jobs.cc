// Joist's side of bench/engine.py, apart from word count, which is the example.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "joist/launch/main.h"
#include "joist/transforms/core/core.h"
#include "joist/transforms/io/records.h"
#include "joist/transforms/io/text.h"

namespace {

using joist::KV;
using joist::Pipeline;

struct Sale {
  std::string user;
  std::int64_t amount = 0;
  bool paid = false;
};
JOIST_SCHEMA(Sale, user, amount, paid);

void SumByKey(Pipeline& p) {
  p | joist::ReadJsonLines<Sale>(p.option("input")) | joist::Filter(&Sale::paid) |
      joist::Map(
          [](const Sale& s) { return KV<std::string_view, std::int64_t>{s.user, s.amount}; }) |
      joist::SumPerKey() |
      joist::Map([](const auto& kv) { return kv.key + ": " + std::to_string(kv.value); }) |
      joist::WriteText(p.option("output"));
}

auto ReadPairs(Pipeline& p, const std::string& path) {
  return p | joist::ReadText(path) | joist::Map([](std::string_view line) {
           const std::size_t tab = line.find('\t');
           return KV<std::string_view, std::string_view>{line.substr(0, tab), line.substr(tab + 1)};
         });
}

void WriteTotal(const joist::PCollection<std::int64_t>& numbers) {
  numbers | joist::SumGlobally() | joist::Map([](std::int64_t n) { return std::to_string(n); }) |
      joist::WriteText(numbers.pipeline().option("output"));
}

// The total length of each key's greatest value.
void Group(Pipeline& p) {
  const auto pairs = std::vector{ReadPairs(p, p.option("left")), ReadPairs(p, p.option("right"))};
  WriteTotal(pairs | joist::Flatten() | joist::GroupByKey() |
             joist::Map([greatest = std::string()](const auto& group) mutable {
               greatest.clear();
               for (const std::string& value : group.value) {
                 if (value > greatest) greatest = value;
               }
               return std::ssize(greatest);
             }));
}

// The number of pairs with one key in which the left value is the lesser.
void Join(Pipeline& p) {
  const auto inputs = std::tuple(ReadPairs(p, p.option("left")), ReadPairs(p, p.option("right")));
  WriteTotal(inputs | joist::CoGroupByKey() | joist::Map([](const auto& group) {
               std::int64_t count = 0;
               for (const std::string& left : std::get<0>(group.value)) {
                 for (const std::string& right : std::get<1>(group.value)) count += left < right;
               }
               return count;
             }));
}

}  // namespace

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](Pipeline& p) {
    const std::string job = p.option("job");
    if (job == "sum") return SumByKey(p);
    if (job == "group") return Group(p);
    if (job == "join") return Join(p);
    throw joist::UsageError("--job is sum, group or join");
  });
}
