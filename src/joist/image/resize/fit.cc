#include "joist/image/resize/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace joist::image {
namespace {

// Halves go to the even neighbour, as in Python.
int Round(double value) {
  return static_cast<int>(std::min<double>(std::nearbyint(value), std::numeric_limits<int>::max()));
}

// `source` in its own proportions, with the width of `box` or else its height.
Size Scale(Size source, Size box, bool match_width) {
  const double width = source.width;
  const double height = source.height;
  if (match_width) return {box.width, std::max(1, Round(height / width * box.width))};
  return {std::max(1, Round(width / height * box.height)), box.height};
}

}  // namespace

Fit Fit::Of(Size source, const ResizeOptions& options) {
  const Size box = options.size;
  const bool wider = Size{source.width, box.height}.area() > Size{box.width, source.height}.area();
  Fit fit{box, box, static_cast<double>(source.width), static_cast<double>(source.height)};
  switch (options.mode) {
    case ResizeMode::kStretch:
      break;
    case ResizeMode::kCrop:
      if (wider) {
        fit.kept_width = fit.kept_height * box.width / box.height;
      } else {
        fit.kept_height = fit.kept_width * box.height / box.width;
      }
      break;
    case ResizeMode::kPad:
      fit.content = Scale(source, box, wider);
      break;
    case ResizeMode::kShortest:
      fit.output = fit.content = Scale(source, box, !wider);
      break;
    case ResizeMode::kLongest:
      fit.output = fit.content = Scale(source, box, wider);
      break;
    case ResizeMode::kNone:
      fit.output = fit.content = source;
      break;
  }
  return fit;
}

Pixels Pad(Pixels content, Size output) {
  if (content.size == output) return content;
  Pixels padded(output, 255);
  const int left = Round((output.width - content.size.width) / 2.0);
  const int top = Round((output.height - content.size.height) / 2.0);
  for (int y = 0; y < content.size.height; ++y) {
    std::copy_n(content.at(0, y), content.size.width * 3, padded.at(left, top + y));
  }
  return padded;
}

}  // namespace joist::image
