#pragma once

#include "joist/image/options.h"

namespace joist::image {

// Where a picture goes under a resize mode. Rounds as Pillow's ImageOps do. All sizes are upright.
struct Fit {
  static Fit Of(Size source, const ResizeOptions& options);

  Size output;
  Size content;  // The output without its padding.
  // The extent of the centred part of the source that is kept.
  double kept_width = 0;
  double kept_height = 0;
};

// Centres `content` on white.
Pixels Pad(Pixels content, Size output);

}  // namespace joist::image
