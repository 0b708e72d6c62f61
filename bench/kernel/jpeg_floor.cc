// jpeg_floor FILE...
// Prints the mean CPU milliseconds that libjpeg-turbo alone takes to decode a file to RGB at full
// size and to encode that picture at 224x224, quality 95, 4:2:0. Resizing is not timed.

#include <turbojpeg.h>

#include <cstdio>
#include <memory>

#include "joist/image/bytes.h"
#include "joist/image/image.h"
#include "timing.h"

namespace {

using Handle = std::unique_ptr<void, decltype(&tj3Destroy)>;
constexpr int kSide = 224;

void Check(const Handle& handle, int status) {
  if (status != 0) throw std::runtime_error(tj3GetErrorStr(handle.get()));
}

double TimeDecoding(const std::vector<std::string>& files) {
  const Handle handle(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  std::vector<unsigned char> rgb;
  return joist::bench::MeanCpuMilliseconds(files, [&](const std::string& file) {
    const auto* data = joist::image::Unsigned(file);
    Check(handle, tj3DecompressHeader(handle.get(), data, file.size()));
    const std::size_t width = tj3Get(handle.get(), TJPARAM_JPEGWIDTH);
    rgb.resize(std::max(rgb.size(), width * tj3Get(handle.get(), TJPARAM_JPEGHEIGHT) * 3));
    Check(handle, tj3Decompress8(handle.get(), data, file.size(), rgb.data(), 0, TJPF_RGB));
  });
}

double TimeEncoding(const std::vector<std::string>& files) {
  std::vector<std::string> pictures;
  for (const std::string& file : files) {
    const auto small = joist::image::Resize(joist::image::Decode(file).value(), {{kSide, kSide}});
    pictures.emplace_back(small.rgb.begin(), small.rgb.end());
  }
  const Handle handle(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  Check(handle, tj3Set(handle.get(), TJPARAM_QUALITY, 95));
  Check(handle, tj3Set(handle.get(), TJPARAM_SUBSAMP, TJSAMP_420));
  Check(handle, tj3Set(handle.get(), TJPARAM_NOREALLOC, 1));
  std::vector<unsigned char> jpeg(tj3JPEGBufSize(kSide, kSide, TJSAMP_420));
  return joist::bench::MeanCpuMilliseconds(pictures, [&](const std::string& rgb) {
    unsigned char* out = jpeg.data();
    std::size_t size = jpeg.size();
    Check(handle, tj3Compress8(handle.get(), joist::image::Unsigned(rgb), kSide, 0, kSide, TJPF_RGB,
                               &out, &size));
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: jpeg_floor FILE...");
  const auto files = joist::bench::ReadFiles({argv + 1, argv + argc});
  const double decoding = TimeDecoding(files);
  std::printf("%.4f\n", decoding + TimeEncoding(files));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
