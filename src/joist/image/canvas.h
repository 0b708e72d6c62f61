#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "joist/image/color/error_probe.h"
#include "joist/image/color/row_converter.h"
#include "joist/image/options.h"
#include "joist/image/orientation.h"
#include "joist/image/resize/fit.h"
#include "joist/image/resize/resizer.h"

namespace joist::image {

// What a file says of its picture before any pixel.
struct Header {
  Size size;  // As stored.
  Layout layout = Layout::kRgb;
  Orientation orientation;
  std::string_view profile;
};

// Receives a decoder's rows and makes the upright, resized sRGB picture as they arrive.
//
// A decoder calls Open, and then delivers every row from the top: with PutRow, or, if
// takes_planes(), with BeginPlanes and CommitPlanes.
class Canvas {
 public:
  // Shortcuts are scaled decoding, and resizing before colour conversion.
  enum class Shortcuts { kAllowed, kNone };

  // Keeps a reference to `options`.
  explicit Canvas(const PrepareOptions& options, Shortcuts shortcuts = Shortcuts::kAllowed)
      : options_(options), shortcuts_(shortcuts) {}

  // Throws Rejected if the size breaks a limit or a filter.
  void Open(const Header& header);

  bool takes_planes() const { return shortcuts_ == Shortcuts::kAllowed; }
  // By how much the decoder may shrink planes, or rows, without visible loss: 1, 2, 4 or 8.
  int MaxReduction(bool planes) const;
  // The most pixels that a chroma sample need cover, or 0 if no more than a luma sample.
  double MaxChromaStep() const;

  // Announces that rows have been shrunk by `reduction`.
  void BeginReducedRows(int reduction);
  // Takes a row in the header's layout.
  void PutRow(const std::uint8_t* row);
  // Takes all rows of an RGBA picture that is transparent except for a frame of `size` at `left`
  // and `top`. Calls `read_row(y, out)` for each of the frame's rows.
  void PutFrame(int left, int top, Size size,
                const std::function<void(int, std::uint8_t*)>& read_row);

  void BeginPlanes(const std::array<PlaneFormat, 3>& formats);
  Rows NextRows(int plane) { return resizers_[plane].NextRows(); }
  // Takes one batch of each plane.
  void CommitPlanes();

  // Whether this picture is one of the few that must be decoded again without shortcuts.
  bool ShortcutsCostTooMuch();

  // The result is taken once: as planes if it has_420(), which only JPEG output can.
  bool has_420() const { return probe_ && Suits420(); }
  Ycc420 Take420();
  Pixels TakePixels();

  Size upright_size() const { return orientation_.Turn(stored_); }
  Size output_size() const { return fit_.output; }
  std::int64_t max_pixels() const { return options_.max_pixels; }
  // Time spent in here, as opposed to in the decoder.
  std::chrono::nanoseconds busy_time() const { return busy_time_; }

 private:
  double Scale() const;
  bool Suits420() const;
  void AddResizer(const PlaneFormat& format, int channels, bool halved);
  std::vector<Plane> TakeUprightPlanes();

  const PrepareOptions& options_;
  Shortcuts shortcuts_;
  Size stored_;
  Orientation orientation_;
  Fit fit_;
  std::optional<RowConverter> converter_;
  std::vector<Resizer> resizers_;
  int row_width_ = 0;
  std::optional<ErrorProbe> probe_;  // Present if planes were delivered.
  std::chrono::nanoseconds busy_time_{};
};

// Adds the time from its construction to its destruction to a total.
class Stopwatch {
 public:
  explicit Stopwatch(std::chrono::nanoseconds& total) : total_(total) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { total_ += std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::nanoseconds& total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace joist::image
