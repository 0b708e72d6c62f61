// Counts the words in text files. A word is a run of bytes between ASCII whitespace.
//
//   wordcount --input 'books/*.txt' --output counts

#include <cstddef>
#include <string>
#include <string_view>

#include "joist/launch/main.h"
#include "joist/transforms/core/core.h"
#include "joist/transforms/io/text.h"

namespace {

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// The words are views into the line, so none is copied.
void SplitWords(std::string_view line, joist::Output<std::string_view>& words) {
  for (std::size_t begin = 0, end = 0; begin < line.size(); begin = ++end) {
    while (end < line.size() && !IsSpace(line[end])) ++end;
    if (end > begin) words(line.substr(begin, end - begin));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](joist::Pipeline& p) {
    p | joist::ReadText(p.option("input")) | joist::FlatMap(SplitWords).Named("Split") |
        joist::CountPerElement() |
        joist::Map([](const auto& kv) { return kv.key + ": " + std::to_string(kv.value); }) |
        joist::WriteText(p.option("output"));
  });
}
