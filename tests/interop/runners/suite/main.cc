// model_suite --cases A,B --output FILE

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "joist/base/format.h"
#include "joist/launch/main.h"
#include "suite.h"

namespace suite {

void Note(const std::string& file, const std::string& line) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  const bool written = write(descriptor, (line + "\n").data(), line.size() + 1) > 0;
  close(descriptor);
  if (!written) throw Error("cannot write " + file);
}

Notes::Notes(Pipeline& pipeline)
    : file(pipeline.option("output")),
      prefix(pipeline.scope().substr(0, pipeline.scope().find('/')) + ": ") {}

std::string DescribeMeta(const Meta& meta) {
  constexpr std::array kTimings = {" early", " on-time", " late", ""};
  const Window& window = meta.window;
  std::string text =
      window.is_global() ? "global" : Formatted("[{},{})", window.start.millis, window.end.millis);
  text += meta.timestamp == Window().max_timestamp() ? " t=end"
                                                     : Formatted(" t={}", meta.timestamp.millis);
  text += kTimings[meta.pane.timing];
  return meta.pane.timing == Pane::kUnknown ? text : Formatted("{}#{}", text, meta.pane.index);
}

PCollection<Pair> Timed(Pipeline& pipeline, std::vector<Pair> pairs) {
  return pipeline | Create(std::move(pairs)) |
         WithTimestamps([](const Pair& pair) { return Timestamp{pair.value}; });
}

PCollection<KV<std::string, std::vector<int>>> Grouped(const PCollection<Pair>& pairs) {
  return pairs | GroupByKey() | Map([](const KV<std::string, Iterable<int>>& group) {
           std::vector<int> values = group.value.ToVector();
           std::ranges::sort(values);
           return KV{group.key, values};
         });
}

}  // namespace suite

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](joist::Pipeline& p) {
    suite::Cases cases = suite::BatchCases();
    cases.merge(suite::TimeCases());
    cases.merge(suite::WorkerCases());
    p.option("output");
    for (const auto name : std::views::split(p.option("cases"), ',')) {
      const joist::Pipeline::Scope scope(p, std::string_view(name));
      cases.at(std::string(name.begin(), name.end()))(p);
    }
  });
}
