#pragma once

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <string>

#include "joist/image/image.h"

namespace joist::image {

inline std::string ReadCase(const std::string& name) {
  std::ifstream file("tests/cases/images/" + name, std::ios::binary);
  if (!file) throw std::runtime_error("no case is named " + name);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

inline Pixels Noise(Size size, unsigned seed = 1) {
  Pixels pixels(size);
  std::mt19937 random(seed);
  for (auto& byte : pixels.rgb) byte = random();
  return pixels;
}

// The largest difference in any byte, or 256 if the sizes differ.
inline int MaxDifference(const Pixels& a, const Pixels& b) {
  if (a.size != b.size) return 256;
  int most = 0;
  for (std::size_t i = 0; i < a.rgb.size(); ++i)
    most = std::max(most, std::abs(a.rgb[i] - b.rgb[i]));
  return most;
}

// The cause of a rejection, or "ok".
inline std::string Outcome(const auto& result) { return result ? "ok" : result.error().cause; }

inline void PrintTo(Size size, std::ostream* out) { *out << size.width << 'x' << size.height; }

}  // namespace joist::image
