#pragma once

#include <algorithm>
#include <ctime>
#include <fstream>
#include <limits>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace joist::bench {

inline std::vector<std::string> ReadFiles(std::span<char*> paths) {
  std::vector<std::string> files;
  for (const char* path : paths) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error(std::string("cannot read ") + path);
    std::ostringstream bytes;
    bytes << file.rdbuf();
    files.push_back(std::move(bytes).str());
  }
  return files;
}

// The mean CPU milliseconds that `work` takes on a file. Of several rounds, each file's fastest
// counts, as the one least disturbed by other programs.
double MeanCpuMilliseconds(const std::vector<std::string>& files, auto work) {
  constexpr int kRounds = 5;
  std::vector<std::clock_t> best(files.size(), std::numeric_limits<std::clock_t>::max());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < files.size(); ++i) {
      const std::clock_t start = std::clock();
      work(files[i]);
      best[i] = std::min(best[i], std::clock() - start);
    }
  }
  const double total = std::ranges::fold_left(best, 0.0, std::plus());
  return total * 1000 / CLOCKS_PER_SEC / static_cast<double>(files.size());
}

}  // namespace joist::bench
