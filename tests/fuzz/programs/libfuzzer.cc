// libFuzzer's way in. The program's name chooses the target.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "tests/fuzz/fuzz.h"

namespace {

const joist::fuzz::Target* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  const std::string path = (*argv)[0];
  target = joist::fuzz::Target::All().at(path.substr(path.rfind('/') + 1));
  if (const char* corpus = std::getenv("JOIST_CORPUS")) {
    for (int number = 0; const std::string& input : target->StartingInputs()) {
      std::ofstream(corpus + ("/start-" + std::to_string(number++)), std::ios::binary) << input;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
