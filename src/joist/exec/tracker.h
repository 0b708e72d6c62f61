#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "joist/exec/host.h"
#include "joist/model/struct_schema.h"
#include "joist/model/time.h"

namespace joist {

// The offsets [begin, end), such as a file's bytes.
struct OffsetRange {
  // Pieces of about equal size, none larger than `most`. An empty range gives itself.
  std::vector<OffsetRange> Split(std::int64_t most) const;
  bool operator==(const OffsetRange&) const = default;

  std::int64_t begin = 0;
  std::int64_t end = 0;
};
JOIST_SCHEMA(OffsetRange, begin, end);

// Takes from `rest` what a runner has cut off the range `given`, which now ends at `end`.
void KeepWithin(std::int64_t end, OffsetRange given, std::optional<OffsetRange>& rest);

// The part of an element's work that one call of a splittable DoFn is to do.
template <typename Restriction>
class Tracker {
 public:
  using Type = Restriction;

  explicit Tracker(const Restriction& restriction, exec::SharedRange* shared = nullptr)
      : restriction_(restriction), shared_(shared) {}

  const Restriction& restriction() const { return restriction_; }

  // Whether the record that starts at `offset` is this call's. Stop at the first false. Once a
  // call has claimed an offset, a runner may take away those after the last that it claimed.
  bool TryClaim(std::int64_t offset)
    requires std::same_as<Restriction, OffsetRange>
  {
    return shared_ != nullptr ? shared_->TryClaim(offset) : offset < restriction_.end;
  }

  // A checkpoint: asks to be called again for `rest`, after `delay`. Return soon after.
  void Resume(Restriction rest, Duration delay = {}) {
    rest_ = std::move(rest);
    delay_ = delay;
  }
  // Promises that no later call for this restriction emits an earlier timestamp. Until then the
  // watermark stays where it was: at first, the element's own timestamp.
  void SetWatermark(Timestamp watermark) {
    watermark_ = watermark;
    if (shared_ != nullptr) shared_->SetWatermark(watermark);
  }

  // For operators.
  std::optional<Restriction>& rest() { return rest_; }
  Duration delay() const { return delay_; }
  Timestamp watermark() const { return watermark_; }

 private:
  const Restriction& restriction_;
  exec::SharedRange* shared_;
  std::optional<Restriction> rest_;
  Duration delay_;
  Timestamp watermark_ = Timestamp::Min();
};

}  // namespace joist
