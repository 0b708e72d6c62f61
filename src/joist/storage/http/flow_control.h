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

    std::size_t bytes() const { return lease_.bytes(); }
    bool is_admitted() const { return admitted_; }
    bool MayRead() const;
    // Lets this transfer read past the limit until it ends, if nothing else would make room.
    bool SeekFavour();

   private:
    void Forecast(std::size_t bytes);

    FlowControl& control_;
    ByteLease lease_;
    std::size_t recent_ = 0;
    std::size_t forecast_ = 0;
    bool admitted_ = false;
  };

  explicit FlowControl(ByteBudget& budget) : budget_(budget) {}

  bool MayStart() const;
  bool IsFull() const { return budget_.used() >= budget_.limit(); }

 private:
  ByteBudget& budget_;
  std::size_t unfinished_ = 0;  // Bytes of half-read bodies.
  std::size_t admitted_forecast_ = 0;
  std::size_t other_forecast_ = 0;
  const Share* favoured_ = nullptr;
};

}  // namespace joist::storage::http
