#pragma once

#include <cstddef>
#include <optional>

#include "joist/base/byte_budget.h"

namespace joist::storage::http {

// Keeps downloads inside a byte budget. Not thread-safe.
//
// Only bytes that have arrived are leased, so a stalled server takes no room, whatever length it
// announces. But half-read bodies must not fill the budget either, for then none could finish. So
// each transfer also has a forecast of what it is about to bring, which grows with what it has
// lately delivered and fades while it delivers nothing. A transfer is admitted once that covers the
// rest of its body. As the budget fills, first no request starts, then only admitted transfers
// read, and at last only one favoured transfer does.
//
// One slow host could still fill the budget with bodies that it is in no hurry to finish. Those are
// parked on disk, where they take no room until they are whole. Slow transfers from many hosts are
// not: then our own line is the likely cause, and more requests would only make all time out.
class FlowControl {
 public:
  // One transfer's part in all this, from its start to its end.
  class Share {
   public:
    explicit Share(FlowControl& control);
    Share(const Share&) = delete;
    ~Share();

    // Records that the body now has `bytes`, out of `length` if that is known.
    void Grow(std::size_t bytes, std::optional<std::size_t> length);
    // Call ten times a second, unless the transfer is being held back.
    void Fade();
    // Hands over the lease on a finished body.
    ByteLease TakeLease();

    // Gives up this body's room, unless the disk has no place for `most_bytes` more.
    bool Park(std::size_t most_bytes);
    bool is_parked() const { return parked_bytes_ > 0; }
    // Whether the body has been coming for some tenths of a second.
    bool is_slow() const { return fades_ >= kFadesUntilSlow; }
    // The room that it has, or is forecast to need.
    std::size_t claim() const { return bytes() + forecast_; }

    std::size_t bytes() const { return lease_.bytes(); }
    bool is_admitted() const { return admitted_; }
    bool MayRead() const;
    // Lets this transfer read past the limit until it ends, if nothing else would make room.
    bool SeekFavour();

   private:
    static constexpr int kFadesUntilSlow = 2;

    void Forecast(std::size_t bytes);

    FlowControl& control_;
    ByteLease lease_;
    std::size_t recent_ = 0;
    std::size_t forecast_ = 0;
    std::size_t parked_bytes_ = 0;  // Reserved on disk.
    int fades_ = 0;
    bool admitted_ = false;
  };

  explicit FlowControl(ByteBudget& budget) : budget_(budget) {}

  bool MayStart() const;
  bool IsFull() const { return budget_.used() >= budget_.limit(); }
  // Whether slow bodies that claim this much are too much for one host.
  bool IsUnfair(std::size_t claim) const { return claim > budget_.limit() / 16; }
  // The lease on a parked body that has become whole.
  ByteLease Unpark(std::size_t bytes) { return budget_.Force(bytes); }

 private:
  ByteBudget& budget_;
  std::size_t parked_bytes_ = 0;
  std::size_t unfinished_ = 0;  // Bytes of half-read bodies.
  std::size_t admitted_forecast_ = 0;
  std::size_t other_forecast_ = 0;
  const Share* favoured_ = nullptr;
};

}  // namespace joist::storage::http
