#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "joist/exec/host.h"
#include "joist/exec/tracker.h"

namespace joist::portable {

// How far a bundle has got through one input, and where it is to stop. The runner moves that point
// from another thread, to give the rest to another worker or to take a checkpoint. Thread-safe.
class Splitter final : public exec::SharedRange {
 public:
  struct Request {
    double keep = 0;  // The share of the remaining work.
    std::int64_t estimated_elements = 0;
    std::span<const std::int64_t> allowed;  // The elements before which it may cut; empty for all.
  };

  // A splittable step's element, cut in two.
  struct Cut {
    std::string element;
    std::string first_restriction;
    Meta meta;
    OffsetRange primary;
    OffsetRange residual;
    Timestamp watermark;
  };

  struct Split {
    std::int64_t last_primary = 0;
    std::int64_t first_residual = 0;
    std::optional<Cut> cut;  // Of the element between them.
  };

  struct Progress {
    std::int64_t read_index = -1;
    std::optional<std::pair<double, double>> work;  // Done and left, in the running range.
  };

  // An endless range has no share to give away, so it is cut only for a checkpoint.
  explicit Splitter(bool endless = false) : endless_(endless) {}

  void Start();
  // Lets the bundle read up to `count` more elements, and says how many. Zero means stop.
  std::int64_t Take(std::int64_t count);
  void GiveBack(std::int64_t count);
  // Comes before a piece enters its splittable step. It can be cut only if it is in one window.
  void SetPiece(std::string_view first_restriction, bool in_one_window);
  // The input has ended, so nothing more can be split off.
  void Finish();

  std::optional<Split> TrySplit(const Request& request);
  Progress progress() const;

  void Begin(const AnyBatch& batch, std::size_t index, const Meta& meta) override;
  bool TryClaim(std::int64_t offset) override;
  void SetWatermark(Timestamp watermark) override;
  std::int64_t End() override;

 private:
  static constexpr std::int64_t kNoStop = std::numeric_limits<std::int64_t>::max();

  std::optional<Cut> TryCut(double keep);
  std::pair<double, double> Work() const;

  const bool endless_;
  mutable std::mutex mutex_;
  std::int64_t taken_ = 0;
  std::int64_t stop_ = kNoStop;
  bool finished_ = true;
  bool cut_allowed_ = false;

  Cut running_;                          // Its `primary` is the range as it stands.
  std::optional<std::int64_t> claimed_;  // Set only while a call may still claim more.
};

}  // namespace joist::portable
