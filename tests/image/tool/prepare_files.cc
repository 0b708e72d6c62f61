// prepare_files ENCODING MODE FILTER WIDTH HEIGHT FILE...
// Lets Python tests call Prepare. Writes each result to FILE.out, and prints a line for each file:
// "ok WIDTH HEIGHT" with the original size, or the rejection's cause and detail.

#include <fstream>
#include <iostream>
#include <span>
#include <sstream>
#include <string>

#include "joist/image/image.h"

int main(int argc, char** argv) {
  namespace image = joist::image;
  if (argc < 7) return 2;
  const image::PrepareOptions options{
      .resize = {{std::stoi(argv[4]), std::stoi(argv[5])},
                 image::ParseResizeMode(argv[2]),
                 image::ParseFilter(argv[3])},
      .encode = {image::ParseEncoding(argv[1])},
  };
  for (const std::string path : std::span(argv + 6, argv + argc)) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    if (const auto prepared = image::Prepare(bytes.view(), options)) {
      std::ofstream(path + ".out", std::ios::binary) << prepared->bytes;
      const auto [width, height] = prepared->original_size;
      std::cout << "ok " << width << ' ' << height << '\n';
    } else {
      std::string detail = prepared.error().detail;
      std::erase(detail, '\n');
      std::cout << prepared.error().cause << ' ' << detail << '\n';
    }
  }
}
