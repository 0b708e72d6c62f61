// Joins captions to the images that they describe, and writes a manifest for `joist images`.
// Either input may be far larger than memory.
//
//   join --images 'images-*.jsonl' --captions 'captions-*.jsonl' --output manifest

#include <cstdint>
#include <string>
#include <tuple>

#include "joist/launch/main.h"
#include "joist/transforms/core/core.h"
#include "joist/transforms/io/records.h"

namespace {

struct Image {
  std::int64_t id = 0;
  std::string url;
};
JOIST_SCHEMA(Image, id, url);

struct Caption {
  std::int64_t image_id = 0;
  std::string caption;
};
JOIST_SCHEMA(Caption, image_id, caption);

struct Pair {
  std::int64_t image_id = 0;
  std::string url;
  std::string caption;
};
JOIST_SCHEMA(Pair, image_id, url, caption);

using Group = joist::KV<std::int64_t, std::tuple<joist::Iterable<Image>, joist::Iterable<Caption>>>;

void PairUp(const Group& group, joist::Output<Pair>& pairs) {
  const auto& [images, captions] = group.value;
  if (images.empty()) {
    joist::Counter("captions_without_image").Add(static_cast<std::int64_t>(captions.size()));
  }
  for (const Image& image : images) {
    for (const Caption& caption : captions) pairs({image.id, image.url, caption.caption});
  }
}

}  // namespace

int main(int argc, char** argv) {
  return joist::Main(argc, argv, [](joist::Pipeline& p) {
    const auto images =
        p | joist::ReadJsonLines<Image>(p.option("images")) | joist::WithKeys(&Image::id);
    const auto captions = p | joist::ReadJsonLines<Caption>(p.option("captions")) |
                          joist::WithKeys(&Caption::image_id);
    std::tuple(images, captions) | joist::CoGroupByKey() | joist::FlatMap(PairUp) |
        joist::WriteJsonLines(p.option("output"), {.suffix = ".jsonl"});
  });
}
