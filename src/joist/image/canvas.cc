#include "joist/image/canvas.h"

#include <algorithm>
#include <utility>

#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {

void Canvas::Open(const Header& header) {
  stored_ = header.size;
  orientation_ = header.orientation;
  JudgeInput(upright_size(), options_);
  fit_ = Fit::Of(upright_size(), options_.resize);
  if (auto excess = OutputExcess(fit_.output, options_.encode.encoding, options_.max_pixels)) {
    Refuse(kTooManyPixels, std::move(*excess));
  }
  const Stopwatch stopwatch(busy_time_);
  converter_.emplace(header.layout, header.profile);
}

// How many pixels become one, along the side that shrinks less.
double Canvas::Scale() const {
  return std::min(fit_.kept_width / fit_.content.width, fit_.kept_height / fit_.content.height);
}

bool Canvas::Suits420() const {
  return options_.encode.encoding == Encoding::kJpeg && fit_.content == fit_.output &&
         converter_->is_identity();
}

// A scaled decode averages squares of pixels, which lets fine detail through as false coarse
// detail. The filter removes that only if it still spans several samples. The margins keep a page
// of small print above 35 dB.
int Canvas::MaxReduction(bool planes) const {
  const bool linear =
      converter_->is_identity() || (planes && converter_->transform()->KeepsTones());
  if (shortcuts_ == Shortcuts::kNone || !linear) return 1;
  if (Scale() >= 8 * 1.6) return 8;
  if (Scale() >= 4 * 2.4) return 4;
  return Scale() >= 2 * 2.2 ? 2 : 1;
}

// 4:2:0 output drops far more chroma detail than this narrower margin does.
double Canvas::MaxChromaStep() const { return Suits420() ? 2 * Scale() / 1.4 : 0; }

void Canvas::AddResizer(const PlaneFormat& format, int channels, bool halved) {
  const Size output = orientation_.Turn(fit_.content);
  const bool turned = orientation_.transpose;
  const Axis horizontal{.pixels = stored_.width,
                        .kept = turned ? fit_.kept_height : fit_.kept_width,
                        .output = output.width,
                        .filter = options_.resize.filter,
                        .mirrored = orientation_.mirror_x,
                        .sampling = format.horizontal,
                        .halved = halved};
  Axis vertical = horizontal;
  vertical.pixels = stored_.height;
  vertical.kept = turned ? fit_.kept_width : fit_.kept_height;
  vertical.output = output.height;
  vertical.mirrored = orientation_.mirror_y;
  vertical.sampling = format.vertical;
  resizers_.emplace_back(horizontal, vertical, channels, format.batch);
}

void Canvas::BeginReducedRows(int reduction) {
  const Stopwatch stopwatch(busy_time_);
  const Sampling sampling{.step = static_cast<double>(reduction), .averaged = reduction > 1};
  row_width_ = DivideUp(stored_.width, reduction);
  AddResizer({sampling, sampling, /*batch=*/1}, converter_->channels(), /*halved=*/false);
}

void Canvas::PutRow(const std::uint8_t* row) {
  if (resizers_.empty()) BeginReducedRows(1);
  const Stopwatch stopwatch(busy_time_);
  converter_->Convert(row, row_width_, resizers_[0].NextRows().data);
  resizers_[0].Commit(1);
}

void Canvas::PutFrame(int left, int top, Size size,
                      const std::function<void(int, std::uint8_t*)>& read_row) {
  std::vector<std::uint8_t> row(stored_.width * 4);
  for (int y = 0; y < stored_.height; ++y) {
    if (y >= top && y < top + size.height) read_row(y - top, row.data() + left * 4);
    if (y == top + size.height) std::ranges::fill(row, 0);
    PutRow(row.data());
  }
}

void Canvas::BeginPlanes(const std::array<PlaneFormat, 3>& formats) {
  const Stopwatch stopwatch(busy_time_);
  probe_.emplace(stored_, formats, Scale());
  for (int plane = 0; plane < 3; ++plane) AddResizer(formats[plane], 1, has_420() && plane > 0);
}

void Canvas::CommitPlanes() {
  const Stopwatch stopwatch(busy_time_);
  probe_->Sample({NextRows(0), NextRows(1), NextRows(2)});
  for (Resizer& resizer : resizers_) resizer.Commit(resizer.batch());
}

bool Canvas::ShortcutsCostTooMuch() {
  constexpr double kMaxSquaredError = 6.5;  // 40 dB.
  if (!probe_ || fit_.content == upright_size()) return false;
  const Stopwatch stopwatch(busy_time_);
  return probe_->MeanSquaredError(converter_->transform()) > kMaxSquaredError;
}

std::vector<Plane> Canvas::TakeUprightPlanes() {
  std::vector<Plane> planes;
  for (Resizer& resizer : resizers_) {
    for (Plane& plane : resizer.planes()) planes.push_back(orientation_.Turn(std::move(plane)));
  }
  resizers_.clear();
  return planes;
}

Ycc420 Canvas::Take420() {
  const Stopwatch stopwatch(busy_time_);
  std::vector<Plane> planes = TakeUprightPlanes();
  return {std::move(planes[0]), std::move(planes[1]), std::move(planes[2])};
}

Pixels Canvas::TakePixels() {
  const Stopwatch stopwatch(busy_time_);
  const auto to_rgb = probe_ ? YccToRgb : InterleaveRgb;
  const std::vector<Plane> planes = TakeUprightPlanes();
  const Plane& middle = planes[planes.size() / 2];  // A gray plane serves as all three.
  const auto [width, height] = fit_.content;
  Pixels pixels(fit_.content);
  std::vector<std::uint8_t> row(RoundUp(width, kBlock) * 3);
  for (int y = 0; y < height; ++y) {
    to_rgb(planes.front().row(y), middle.row(y), planes.back().row(y), width, row.data());
    std::copy_n(row.data(), width * 3, pixels.at(0, y));
  }
  if (probe_ && converter_->transform() != nullptr) {
    converter_->transform()->Apply(pixels.rgb.data(), pixels.rgb.data(), pixels.size.area());
  }
  return Pad(std::move(pixels), fit_.output);
}

}  // namespace joist::image
