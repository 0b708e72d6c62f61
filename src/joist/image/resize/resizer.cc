#include "joist/image/resize/resizer.h"

#include <algorithm>
#include <cstring>

namespace joist::image {
namespace {

Rows From(Plane& plane, int row = 0, int column = 0) {
  return {plane.row(row) + column, plane.stride()};
}

}  // namespace

Resizer::Resizer(const Axis& horizontal, const Axis& vertical, int channels, int batch)
    : horizontal_(Weights::For(horizontal)),
      vertical_(Weights::For(vertical)),
      channels_(channels),
      batch_(batch),
      first_column_(horizontal_->windows().front().first) {
  // Room for several windows, so that few rows are moved when it fills. One row is spare, for
  // the kernel to read with a weight of zero.
  const int rows = std::min(vertical.samples(), 3 * vertical_->longest() + batch) + 2 * batch + 1;
  input_ = Plane({horizontal.samples() * channels + kBlock, rows});

  const int strip_width = (horizontal_->windows().back().end() - first_column_) * channels;
  const Size output{static_cast<int>(horizontal_->windows().size()),
                    static_cast<int>(vertical_->windows().size())};
  strip_ = Plane({strip_width, kBlock});
  strip_columns_ = Plane({kBlock, strip_width + channels});
  output_columns_ = Plane({kBlock, output.width});
  for (int channel = 0; channel < channels; ++channel) planes_.emplace_back(output);
}

void Resizer::Commit(int count) {
  received_ += count;
  const auto windows = vertical_->windows();
  const int height = static_cast<int>(windows.size());
  while (produced_ < height && windows[produced_].end() <= received_) {
    const int top = produced_ / kBlock * kBlock;
    const int bottom = std::min(top + kBlock, height);
    int ready = produced_;
    while (ready < bottom && windows[ready].end() <= received_) ++ready;
    SumRows(windows.subspan(produced_, ready - produced_),
            From(input_, 0, first_column_ * channels_), input_first_, strip_.size().width,
            From(strip_, produced_ - top));
    produced_ = ready;
    if (produced_ == bottom) ResizeStripWidth(top, bottom - top);
  }
  if (received_ - input_first_ + batch_ >= input_.size().height) DropUsedRows();
}

void Resizer::ResizeStripWidth(int top, int height) {
  Transpose(From(strip_), {strip_.size().width, height}, From(strip_columns_));
  for (int channel = 0; channel < channels_; ++channel) {
    const Rows columns{strip_columns_.row(channel), strip_columns_.stride() * channels_};
    SumRows(horizontal_->windows(), columns, first_column_, height, From(output_columns_));
    Transpose(From(output_columns_), {height, output_columns_.size().height},
              From(planes_[channel], top));
  }
}

void Resizer::DropUsedRows() {
  const auto pending = vertical_->windows().subspan(produced_);
  const int keep = pending.empty() ? received_ : std::min(received_, pending.front().first);
  std::memmove(input_.row(0), input_.row(keep - input_first_),
               (received_ - keep) * input_.stride());
  input_first_ = keep;
}

}  // namespace joist::image
