// From the bytes of an image to a tensor of pixels.

#include <algorithm>
#include <climits>
#include <cmath>

#include "joist/base/format.h"
#include "joist/image/image.h"
#include "joist/transforms/image/settings.h"
#include "joist/transforms/ml/inference/feed.h"

namespace joist::ml {
namespace {

constexpr int kLevels = 256;

// Which axes of a port hold what. Any axes before them have the length 1.
struct Layout {
  bool channels_first = true;
  std::int64_t channels = 3;
  std::int64_t height = kAnyLength;
  std::int64_t width = kAnyLength;
};

Layout LayoutOf(const Port& port) {
  const Shape& shape = port.shape;
  const bool holds_levels = port.element != Element::kBool && port.element != Element::kInt8;
  if (holds_levels && (shape.size() == 3 || (shape.size() == 4 && shape[0] <= 1))) {
    const auto last = std::span(shape).last(3);
    for (const int channels : {3, 1}) {
      if (last[0] == channels) return {true, channels, last[1], last[2]};
      if (last[2] == channels) return {false, channels, last[0], last[1]};
    }
    if (last[0] == kAnyLength) return {true, 3, last[1], last[2]};
  }
  throw UsageError(
      Formatted("the input \"{}\" takes {} from a row, which is no image", port.name,
                ToString(shape)),
      {.help = "an image is [channels, height, width] or [height, width, channels], with 3 "
               "channels or 1, of a type that holds 0 to 255"});
}

image::ResizeOptions ResizeOf(const ModelInput& input, const Port& port, const Layout& layout) {
  ImageSettings settings{.encode = "npy"};
  const bool fixed = layout.width != kAnyLength && layout.height != kAnyLength;
  if (fixed) settings.size = Formatted("{}x{}", layout.width, layout.height);
  if (!fixed && !input.size) settings.resize = "none";
  if (input.crop_fraction) settings.resize = "crop";
  settings.size = input.size.value_or(settings.size);
  settings.resize = input.resize.value_or(settings.resize);
  settings.filter = input.filter.value_or(settings.filter);
  const image::ResizeOptions options = ToPrepareOptions(settings).resize;
  if (fixed && options.size != image::Size(layout.width, layout.height)) {
    throw UsageError(Formatted("the input \"{}\" takes images of {}x{}, not {}", port.name,
                               layout.width, layout.height, settings.size));
  }
  if (!fixed && !input.size && options.mode != image::ResizeMode::kNone) {
    throw UsageError(
        Formatted("the input \"{}\" leaves the size open, so resizing needs size", port.name));
  }
  return options;
}

// A picture's size once it just covers a box. It is rounded down, as in torchvision: a model can
// tell a shift by one pixel.
image::Size Cover(image::Size picture, image::Size box) {
  const auto scale = [](std::int64_t side, int to, int from) {
    return static_cast<int>(std::min<std::int64_t>(side * to / from, INT_MAX));
  };
  return {std::max(box.width, scale(picture.width, box.height, picture.height)),
          std::max(box.height, scale(picture.height, box.width, picture.width))};
}

// The middle of a picture. As in torchvision, half a pixel goes to the even side.
image::Pixels Middle(const image::Pixels& whole, image::Size size) {
  const int left = static_cast<int>(std::lrint((whole.size.width - size.width) / 2.0));
  const int top = static_cast<int>(std::lrint((whole.size.height - size.height) / 2.0));
  image::Pixels part(size);
  for (int y = 0; y < size.height; ++y) {
    std::copy_n(whole.at(left, top + y), size.width * 3, part.at(0, y));
  }
  return part;
}

// ITU-R 601, as Pillow rounds it.
int Gray(const std::uint8_t* rgb) {
  return (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16;
}

class ImageFeed {
 public:
  ImageFeed(const ModelInput& input, Port port, std::size_t field)
      : port_(std::move(port)),
        field_(field),
        layout_(LayoutOf(port_)),
        resize_(ResizeOf(input, port_, layout_)),
        levels_{.element = port_.element} {
    if (input.crop_fraction) CropTo(*input.crop_fraction);
    const Normalizer normalizer(input, port_, layout_.channels, 1.0 / (kLevels - 1));
    VisitNumeric(port_.element, [&]<typename T>(T) {
      for (int i = 0; i < layout_.channels * kLevels; ++i) {
        *levels_.Extend<T>(1) =
            static_cast<T>(normalizer(i % kLevels, i / kLevels % normalizer.channels()));
      }
    });
  }

  OrRejection<void> operator()(const Row& row, Tensor& tensor) const {
    if (row[field_].is_null()) return Reject("missing_value", "the row has no image");
    auto pixels = Load(row[field_].AsString());
    if (!pixels) return std::unexpected(std::move(pixels).error());
    const auto [width, height] = pixels->size;
    if ((layout_.width != kAnyLength && width != layout_.width) ||
        (layout_.height != kAnyLength && height != layout_.height)) {
      return Reject("wrong_shape", Formatted("the input \"{}\" takes {}, and the image is {}x{}",
                                             port_.name, ToString(port_.shape), width, height));
    }
    tensor.shape = layout_.channels_first ? Shape{layout_.channels, height, width}
                                          : Shape{height, width, layout_.channels};
    if (port_.shape.size() == 4) tensor.shape.insert(tensor.shape.begin(), 1);
    VisitNumeric(port_.element, [&]<typename T>(T) {
      Fill(*pixels, tensor.Extend<T>(ElementCount(tensor.shape)));
    });
    return {};
  }

 private:
  void CropTo(double fraction) {
    if (!(fraction >= 0.1 && fraction <= 1) || resize_.mode != image::ResizeMode::kCrop) {
      throw UsageError("crop_fraction is from 0.1 to 1, and goes only with resize: crop");
    }
    crop_ = resize_.size;
    resize_.size = {static_cast<int>(crop_->width / fraction),
                    static_cast<int>(crop_->height / fraction)};
  }

  OrRejection<image::Pixels> Load(std::string_view bytes) const {
    if (!crop_) return image::Load(bytes, resize_);
    return image::Measure(bytes)
        .and_then([&](image::Size size) {
          return image::Load(
              bytes, {Cover(size, resize_.size), image::ResizeMode::kStretch, resize_.filter});
        })
        .transform([&](const image::Pixels& whole) { return Middle(whole, *crop_); });
  }

  template <typename T>
  void Fill(const image::Pixels& pixels, T* out) const {
    const T* levels = levels_.elements<T>();
    const std::uint8_t* rgb = pixels.rgb.data();
    const std::size_t area = pixels.size.area();
    if (layout_.channels == 1) {
      for (std::size_t i = 0; i < area; ++i) out[i] = levels[Gray(rgb + 3 * i)];
      return;
    }
    const std::size_t pixel_step = layout_.channels_first ? 1 : 3;
    const std::size_t channel_step = layout_.channels_first ? area : 1;
    for (std::size_t i = 0; i < area; ++i, out += pixel_step, rgb += 3) {
      out[0] = levels[rgb[0]];
      out[channel_step] = levels[kLevels + rgb[1]];
      out[2 * channel_step] = levels[2 * kLevels + rgb[2]];
    }
  }

  Port port_;
  std::size_t field_;
  Layout layout_;
  image::ResizeOptions resize_;
  std::optional<image::Size> crop_;
  Tensor levels_;  // What each level of each channel becomes.
};

}  // namespace

Feed MakeImageFeed(const ModelInput& input, const Port& port, std::size_t field) {
  return ImageFeed(input, port, field);
}

}  // namespace joist::ml
