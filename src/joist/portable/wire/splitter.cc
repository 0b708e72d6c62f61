#include "joist/portable/wire/splitter.h"

#include <algorithm>
#include <cmath>

namespace joist::portable {

void Splitter::Start() {
  const std::scoped_lock lock(mutex_);
  taken_ = 0;
  stop_ = kNoStop;
  finished_ = false;
}

std::int64_t Splitter::Take(std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  count = std::min(count, stop_ - taken_);
  taken_ += count;
  return count;
}

void Splitter::GiveBack(std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  taken_ -= count;
}

void Splitter::SetPiece(std::string_view first_restriction, bool in_one_window) {
  const std::scoped_lock lock(mutex_);
  running_.first_restriction = first_restriction;
  cut_allowed_ = in_one_window;
}

void Splitter::Finish() {
  const std::scoped_lock lock(mutex_);
  finished_ = true;
}

std::optional<Splitter::Split> Splitter::TrySplit(const Request& request) {
  const std::scoped_lock lock(mutex_);
  if (finished_) return std::nullopt;
  const auto allowed = [&](std::int64_t point) {
    return request.allowed.empty() || std::ranges::contains(request.allowed, point);
  };
  double left_of_current = taken_ == 0 ? 0 : 0.5;
  if (claimed_) {
    const auto [done, left] = Work();
    left_of_current = left / (done + left);
  }
  const std::int64_t waiting = std::clamp(request.estimated_elements, taken_, stop_) - taken_;
  const double keep =
      std::clamp(request.keep, 0.0, 1.0) * (left_of_current + static_cast<double>(waiting));

  if (keep < left_of_current && allowed(taken_ - 1) && allowed(taken_)) {
    if (std::optional<Cut> cut = TryCut(keep / left_of_current)) {
      stop_ = taken_;
      return Split{taken_ - 2, taken_, std::move(cut)};
    }
  }

  const std::int64_t wanted = taken_ + std::max(0LL, std::llround(keep - left_of_current));
  std::int64_t point = request.allowed.empty() ? wanted : kNoStop;
  for (const std::int64_t candidate : request.allowed) {
    if (candidate >= taken_ && std::abs(candidate - wanted) < std::abs(point - wanted)) {
      point = candidate;
    }
  }
  // A bundle that kept nothing could be handed on for ever.
  if (point == 0 || point >= stop_) return std::nullopt;
  stop_ = point;
  return Split{point - 1, point};
}

std::optional<Splitter::Cut> Splitter::TryCut(double keep) {
  if (!claimed_ || !cut_allowed_ || (endless_ && keep > 0)) return std::nullopt;
  const double left = Work().second;
  const double kept = std::floor(left * keep);
  if (kept >= left) return std::nullopt;
  const std::int64_t point = *claimed_ + 1 + static_cast<std::int64_t>(kept);
  if (point >= running_.primary.end) return std::nullopt;
  running_.residual = {point, running_.primary.end};
  running_.primary.end = point;
  return running_;
}

std::pair<double, double> Splitter::Work() const {
  const double next = static_cast<double>(*claimed_) + 1;
  return {std::max(next - static_cast<double>(running_.primary.begin), 1.0),
          static_cast<double>(running_.primary.end) - next};
}

Splitter::Progress Splitter::progress() const {
  const std::scoped_lock lock(mutex_);
  Progress progress{.read_index = finished_ ? taken_ : taken_ - 1};
  if (claimed_) progress.work = Work();
  return progress;
}

void Splitter::Begin(const AnyBatch& batch, std::size_t index, const Meta& meta) {
  ByteWriter element;
  batch.EncodeKey(index, element);
  ByteWriter range;
  batch.EncodeValue(index, range);
  const std::scoped_lock lock(mutex_);
  running_.element = element.view();
  running_.meta = meta;
  running_.primary = Decode<OffsetRange>(range.view());
  running_.watermark = Timestamp::Min();
}

bool Splitter::TryClaim(std::int64_t offset) {
  const std::scoped_lock lock(mutex_);
  claimed_ = offset < running_.primary.end ? std::optional(offset) : std::nullopt;
  return claimed_.has_value();
}

void Splitter::SetWatermark(Timestamp watermark) {
  const std::scoped_lock lock(mutex_);
  running_.watermark = watermark;
}

std::int64_t Splitter::End() {
  const std::scoped_lock lock(mutex_);
  claimed_.reset();
  return running_.primary.end;
}

}  // namespace joist::portable
