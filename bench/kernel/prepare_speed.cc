// prepare_speed ENCODING FILE...
// Prints the mean CPU milliseconds that Prepare takes to bring a file to 224x224, the share of
// each step, and the mean size of the output.

#include <cstdio>

#include "joist/image/image.h"
#include "timing.h"

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: prepare_speed ENCODING FILE...");
  const joist::image::PrepareOptions options{.encode = {joist::image::ParseEncoding(argv[1])}};
  const auto files = joist::bench::ReadFiles({argv + 2, argv + argc});

  std::chrono::duration<double> decode{}, resize{}, encode{};
  std::size_t bytes = 0;
  std::size_t count = 0;
  const double milliseconds = joist::bench::MeanCpuMilliseconds(files, [&](const auto& file) {
    const auto prepared = joist::image::Prepare(file, options);
    if (!prepared) throw std::runtime_error(prepared.error().detail);
    decode += prepared->decode_time;
    resize += prepared->resize_time;
    encode += prepared->encode_time;
    bytes += prepared->bytes.size();
    ++count;
  });
  const auto percent = (decode + resize + encode) / 100;
  std::printf("%.4f ms (decode %.0f%%, resize %.0f%%, encode %.0f%%), %zu bytes\n", milliseconds,
              decode / percent, resize / percent, encode / percent, bytes / count);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
