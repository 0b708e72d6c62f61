#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace joist {

// A length of time, in milliseconds as in Beam's coders.
struct Duration {
  std::int64_t millis = 0;

  auto operator<=>(const Duration&) const = default;
};

constexpr Duration Millis(std::int64_t count) { return {count}; }
constexpr Duration Seconds(std::int64_t count) { return {count * 1000}; }
constexpr Duration Minutes(std::int64_t count) { return Seconds(count * 60); }
constexpr Duration Hours(std::int64_t count) { return Minutes(count * 60); }

// An instant, in milliseconds since 1970 UTC.
struct Timestamp {
  // Beam's bounds. A watermark at Max() says that no more input will come.
  static constexpr Timestamp Min() { return {-9'223'372'036'854'775}; }
  static constexpr Timestamp Max() { return {9'223'372'036'854'775}; }
  static Timestamp Now();

  constexpr Timestamp operator+(Duration d) const { return {millis + d.millis}; }
  constexpr Timestamp operator-(Duration d) const { return {millis - d.millis}; }
  constexpr Duration operator-(Timestamp other) const { return {millis - other.millis}; }
  auto operator<=>(const Timestamp&) const = default;

  std::int64_t millis = 0;
};

// ISO 8601, such as "2026-01-02T03:04:05.678Z". The bounds read "-inf" and "+inf".
std::string ToString(Timestamp time);

}  // namespace joist
