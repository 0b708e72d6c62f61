#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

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

// The part of an element's work that one call of a splittable DoFn is to do.
template <typename Restriction>
class Tracker {
 public:
  using Type = Restriction;

  explicit Tracker(const Restriction& restriction) : restriction_(restriction) {}

  const Restriction& restriction() const { return restriction_; }

  // Whether the record that starts at `offset` is this call's. Stop at the first false.
  bool TryClaim(std::int64_t offset)
    requires std::same_as<Restriction, OffsetRange>
  {
    return offset < restriction_.end;
  }

  // A checkpoint: asks to be called again for `rest`, after `delay`. Return soon after.
  void Resume(Restriction rest, Duration delay = {}) {
    rest_ = std::move(rest);
    delay_ = delay;
  }
  // Promises that no later call for this restriction emits an earlier timestamp. Until then the
  // watermark stays where it was: at first, the element's own timestamp.
  void SetWatermark(Timestamp watermark) { watermark_ = watermark; }

  // For operators.
  const std::optional<Restriction>& rest() const { return rest_; }
  Duration delay() const { return delay_; }
  Timestamp watermark() const { return watermark_; }

 private:
  const Restriction& restriction_;
  std::optional<Restriction> rest_;
  Duration delay_;
  Timestamp watermark_ = Timestamp::Min();
};

}  // namespace joist
