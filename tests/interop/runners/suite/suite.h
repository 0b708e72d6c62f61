#pragma once

// Pipelines for the tests of runners. Each case writes what it saw as lines, for a test to judge.

#include <functional>
#include <map>
#include <string>

#include "joist/transforms/core/core.h"

namespace suite {

using namespace joist;

using Cases = std::map<std::string, std::function<void(Pipeline&)>>;
using Pair = KV<std::string, int>;

Cases BatchCases();
Cases TimeCases();
Cases WorkerCases();

// Adds a line to the file that --output names, at once and from any process.
void Note(const std::string& file, const std::string& line);

// Where a case's lines go. Each starts with the name of the case.
struct Notes {
  explicit Notes(Pipeline& pipeline);
  void operator()(const std::string& line) const { Note(file, prefix + line); }

  std::string file;
  std::string prefix;
};

// Such as "[0,10) t=9 on-time#0".
std::string DescribeMeta(const Meta& meta);

// Notes each element after `label`, and then its window, timestamp and pane if asked.
template <typename T>
void Show(const std::string& label, const PCollection<T>& input, bool with_meta = false) {
  input | ParDo([label, with_meta, note = Notes(input.pipeline())](const T& element, Context& c) {
            note(label + " " + Describe(element) + (with_meta ? " " + DescribeMeta(c.meta()) : ""));
          }).Named("Show " + label);
}

// The pairs, each with its value as its timestamp.
PCollection<Pair> Timed(Pipeline& pipeline, std::vector<Pair> pairs);

// Each key with its values in order.
PCollection<KV<std::string, std::vector<int>>> Grouped(const PCollection<Pair>& pairs);

}  // namespace suite
