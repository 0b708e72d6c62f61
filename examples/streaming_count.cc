// Watches a folder, and counts how often each line arrives in each window of time. A window's file
// is written when the window ends. Ctrl-C writes the open windows and stops.
//
//   streaming_count --input incoming --output counts/lines --window-seconds 60

#include <string>

#include "joist/launch/main.h"
#include "joist/transforms/core/core.h"
#include "joist/transforms/io/text.h"

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](joist::Pipeline& p) {
    const joist::Duration window = joist::Seconds(p.option("window-seconds", 60));
    p | joist::WatchFiles(p.option("input")) | joist::ReadText() |
        joist::WindowInto(joist::FixedWindows(window)) | joist::CountPerElement() |
        joist::Map([](const auto& kv) { return kv.key + ": " + std::to_string(kv.value); }) |
        joist::WriteText(p.option("output"));
  });
}
