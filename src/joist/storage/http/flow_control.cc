#include "joist/storage/http/flow_control.h"

#include <algorithm>
#include <utility>

#include "joist/base/units.h"

namespace joist::storage::http {
namespace {

// A fresh request's forecast. It paces bursts: 48 MB admit 384 requests at once.
constexpr std::size_t kFirstForecast = 64 * kKiB;
// With the rate of fading, this looks about six seconds ahead.
constexpr std::size_t kForecastPerRecentByte = 16;
// A body of unknown length is taken to be a quarter read.
constexpr std::size_t kGuessedLengthPerByte = 4;
// Together, these allow at most 256 parked bodies.
constexpr std::size_t kMostParkedBytes = 4 * kGiB;
constexpr std::size_t kLeastReserved = 16 * kMiB;

}  // namespace

FlowControl::Share::Share(FlowControl& control)
    : control_(control), lease_(control.budget_.Force(0)) {
  Forecast(kFirstForecast);
}

FlowControl::Share::~Share() {
  TakeLease();
  control_.parked_bytes_ -= parked_bytes_;
  if (control_.favoured_ == this) control_.favoured_ = nullptr;
}

void FlowControl::Share::Grow(std::size_t bytes, std::optional<std::size_t> length) {
  Forecast(0);
  const std::size_t added = bytes - lease_.bytes();
  lease_.Resize(bytes);
  control_.unfinished_ += added;
  recent_ += added;
  // A compressed body outgrows its announced length.
  const std::size_t total = length >= bytes ? *length : bytes * kGuessedLengthPerByte;
  const std::size_t expected = recent_ * kForecastPerRecentByte;
  admitted_ = admitted_ || expected >= total - bytes;
  Forecast(std::min(total - bytes, expected));
}

void FlowControl::Share::Fade() {
  if (bytes() > 0) ++fades_;
  recent_ = recent_ * 3 / 4;
  Forecast(bytes() == 0 ? forecast_ * 3 / 4
                        : std::min(forecast_, recent_ * kForecastPerRecentByte));
}

ByteLease FlowControl::Share::TakeLease() {
  Forecast(0);
  control_.unfinished_ -= bytes();
  return std::exchange(lease_, {});
}

bool FlowControl::Share::Park(std::size_t most_bytes) {
  most_bytes = std::max(most_bytes, kLeastReserved);
  if (control_.parked_bytes_ + most_bytes > kMostParkedBytes) return false;
  control_.parked_bytes_ += parked_bytes_ = most_bytes;
  TakeLease();
  if (control_.favoured_ == this) control_.favoured_ = nullptr;
  return true;
}

bool FlowControl::Share::MayRead() const {
  if (is_parked() || control_.favoured_ == this) return true;
  if (admitted_) return !control_.IsFull();
  return control_.budget_.used() + control_.admitted_forecast_ < control_.budget_.limit();
}

bool FlowControl::Share::SeekFavour() {
  const std::size_t finished = control_.budget_.used() - control_.unfinished_;
  if (control_.favoured_ == nullptr && bytes() > 0 && 2 * finished < control_.budget_.limit()) {
    control_.favoured_ = this;
  }
  return control_.favoured_ == this;
}

void FlowControl::Share::Forecast(std::size_t bytes) {
  std::size_t& total = admitted_ ? control_.admitted_forecast_ : control_.other_forecast_;
  total = total - std::exchange(forecast_, bytes) + bytes;
}

bool FlowControl::MayStart() const {
  return 2 * (budget_.used() + admitted_forecast_ + other_forecast_) < budget_.limit();
}

}  // namespace joist::storage::http
