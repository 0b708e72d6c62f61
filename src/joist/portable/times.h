#pragma once

// Protobuf's Timestamp and Duration, which both hold seconds and nanoseconds.

#include <cstdint>

namespace joist::portable {

// A Duration must not be negative.
void SetMillis(std::int64_t millis, auto& proto) {
  const std::int64_t part = (millis % 1000 + 1000) % 1000;
  proto.set_seconds((millis - part) / 1000);
  proto.set_nanos(static_cast<std::int32_t>(part * 1'000'000));
}

std::int64_t MillisOf(const auto& proto) {
  return proto.seconds() * 1000 + proto.nanos() / 1'000'000;
}

}  // namespace joist::portable
