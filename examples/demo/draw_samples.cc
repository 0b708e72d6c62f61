// Draws landscapes and writes their manifest, for `./dev demo`: draw_samples FOLDER.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>

#include "joist/base/format.h"
#include "joist/image/image.h"
#include "joist/storage/file_system.h"

namespace {

using joist::image::Encoding;
using joist::image::Pixels;
using Colour = std::array<double, 3>;

struct Sky {
  const char* name;
  const char* disc;
  Colour top;
  Colour horizon;
};

struct Ground {
  const char* name;
  Colour colour;
  double roughness;
};

constexpr auto kSkies = std::to_array<Sky>({{"Dawn", "sun", {110, 130, 200}, {255, 200, 160}},
                                            {"Noon", "sun", {50, 130, 230}, {200, 230, 255}},
                                            {"Dusk", "sun", {70, 40, 110}, {255, 120, 60}},
                                            {"Night", "moon", {5, 10, 40}, {60, 80, 140}}});
constexpr auto kGrounds = std::to_array<Ground>({{"Green hills", {30, 110, 50}, 0.04},
                                                 {"Sand dunes", {190, 130, 60}, 0.03},
                                                 {"Mountains", {50, 55, 75}, 0.10},
                                                 {"Waves", {10, 80, 130}, 0.012},
                                                 {"Red rocks", {140, 50, 30}, 0.07}});
constexpr std::array kLicenses = {"Attribution License", "No known copyright restrictions",
                                  "All rights reserved"};

Colour Mix(const Colour& from, const Colour& to, double share) {
  share = std::clamp(share, 0.0, 1.0);
  return {std::lerp(from[0], to[0], share), std::lerp(from[1], to[1], share),
          std::lerp(from[2], to[2], share)};
}

Pixels Draw(const Sky& sky, const Ground& ground, std::mt19937& random) {
  constexpr int kRidges = 4;
  std::uniform_real_distribution<double> any(0, 1);
  Pixels pixels({.width = 560 + static_cast<int>(240 * any(random)), .height = 540});
  const double height = pixels.size.height;
  const double disc_x = 0.2 + 0.7 * any(random);
  const double disc_y = 0.15 + 0.25 * any(random);
  const double phase = 100 * any(random);
  for (int column = 0; column < pixels.size.width; ++column) {
    const double x = column / height;
    std::array<double, kRidges> ridges{};
    for (int i = 0; i < kRidges; ++i) {
      const double wave = std::sin(5 * x + phase * (i + 1)) + std::sin(13 * x - phase * i) / 3;
      ridges[i] = 0.52 + 0.11 * i + ground.roughness * wave;
    }
    for (int row = 0; row < pixels.size.height; ++row) {
      const double y = row / height;
      Colour colour = Mix(sky.top, sky.horizon, y / 0.6);
      colour = Mix(colour, {255, 248, 215}, (0.07 - std::hypot(x - disc_x, y - disc_y)) * height);
      for (int i = 0; i < kRidges; ++i) {
        const Colour hazy = Mix(sky.horizon, ground.colour, 0.4 + 0.2 * i);
        colour = Mix(colour, hazy, (y - ridges[i]) * height);
      }
      std::ranges::transform(colour, pixels.at(column, row), [](double value) {
        return static_cast<std::uint8_t>(std::lround(value));
      });
    }
  }
  return pixels;
}

std::string ManifestLine(const std::string& file, const std::string& caption, const char* license) {
  return joist::Formatted(R"({{"image_url": "{}", "caption": "{}", "image_license": "{}"}})", file,
                          caption, license) +
         '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: draw_samples FOLDER\n", stderr);
    return 2;
  }
  const std::string folder = argv[1];
  joist::storage::FileSystem& files = joist::storage::FileSystemFor(folder);
  files.MakeFolders(folder + "/images");

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same pictures each time
  std::string manifest;
  for (std::size_t i = 0; i < 36; ++i) {
    const Sky& sky = kSkies[i % kSkies.size()];
    const Ground& ground = kGrounds[i % kGrounds.size()];
    const Encoding encoding = i % 7 == 0 ? Encoding::kPng : Encoding::kJpeg;
    const std::string file = joist::Formatted("images/{:02}.{}", i, FileExtension(encoding));
    files.Publish(joist::Formatted("{}/{}", folder, file),
                  Encode(Draw(sky, ground, random), {.encoding = encoding}));
    const char* license = kLicenses[i % kLicenses.size()];
    manifest += ManifestLine(file, joist::Formatted("{} at {}. ", ground.name, sky.name), license);
    manifest += ManifestLine(
        file, joist::Formatted("The {} over  {}! https://example.com/{}", sky.disc, ground.name, i),
        license);
  }

  // Two faults that every real manifest has.
  files.Publish(folder + "/images/moved.jpg", "<html>This picture has moved</html>");
  manifest += ManifestLine("images/moved.jpg", "A page in place of a picture", kLicenses[0]);
  manifest += ManifestLine("images/gone.jpg", "A picture that is gone", kLicenses[0]);
  files.Publish(folder + "/captions.jsonl", manifest);
}
