#pragma once

#include <memory>
#include <vector>

#include "joist/image/plane.h"
#include "joist/image/resize/weights.h"

namespace joist::image {

// Resizes rows of interleaved channels as they arrive, into one plane a channel. It holds only the
// input rows that the next output row needs.
//
// Summing whole rows suits SIMD, and summing along a row does not. So the height is resized
// first, into a strip of kBlock rows; the strip is transposed, its width is resized by the same
// kernel, and the result is transposed back.
class Resizer {
 public:
  // `batch` is the most rows that one call to Commit may bring.
  Resizer(const Axis& horizontal, const Axis& vertical, int channels, int batch);

  // Where to write the next rows. Each has room for its samples, rounded up to a whole block.
  Rows NextRows() { return {input_.row(received_ - input_first_), input_.stride()}; }
  // Takes `count` rows from there. Those below the picture are ignored.
  void Commit(int count);

  int batch() const { return batch_; }
  // The result, once every row has been committed.
  std::vector<Plane>& planes() { return planes_; }

 private:
  void ResizeStripWidth(int top, int height);
  void DropUsedRows();

  std::shared_ptr<const Weights> horizontal_;
  std::shared_ptr<const Weights> vertical_;
  int channels_;
  int batch_;
  int first_column_;  // Of those that the output depends on.

  Plane input_;
  int input_first_ = 0;  // The picture's row at the top of `input_`.
  int received_ = 0;
  int produced_ = 0;

  Plane strip_;
  Plane strip_columns_;
  Plane output_columns_;
  std::vector<Plane> planes_;
};

}  // namespace joist::image
