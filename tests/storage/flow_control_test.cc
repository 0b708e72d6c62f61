#include "joist/storage/http/flow_control.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <list>

#include "joist/base/units.h"

namespace joist::storage::http {
namespace {

constexpr std::size_t kMaxRead = 512 * kKiB;
constexpr std::size_t kMaxBody = 4 * kMiB;

struct Download {
  Download(FlowControl& control, std::size_t size, bool announced)
      : share(control), size(size), announced(announced) {}

  // Reads once if it may, and tells whether it did.
  bool Read(std::size_t bytes) {
    if (!share.MayRead() && !share.SeekFavour()) return false;
    share.Grow(std::min(size, share.bytes() + bytes),
               announced ? std::optional(size) : std::nullopt);
    return true;
  }

  FlowControl::Share share;
  const std::size_t size;
  const bool announced;
};

// The consumer is as slow as can be: it frees a body only when nothing else can move.
TEST(FlowControlTest, AnyDownloadsFinishWithinBoundedMemory) {
  EXPECT_TRUE(rc::check([] {
    ByteBudget budget(*rc::gen::inRange<std::size_t>(1, 16 * kMiB));
    FlowControl control(budget);
    std::list<Download> running;
    std::list<ByteLease> finished;
    for (int left = 30; left > 0 || !running.empty();) {
      bool moved = false;
      for (; left > 0 && control.MayStart(); --left, moved = true) {
        running.emplace_back(control, *rc::gen::inRange<std::size_t>(1, kMaxBody),
                             *rc::gen::arbitrary<bool>());
      }
      const std::size_t read = *rc::gen::element(14 * kKiB, 64 * kKiB, kMaxRead);
      running.remove_if([&](Download& download) {
        moved = download.Read(read) || moved;
        if (download.share.bytes() < download.size) return false;
        finished.push_back(download.share.TakeLease());
        return true;
      });
      RC_ASSERT(budget.used() <= budget.limit() * 3 / 2 + kMaxBody + kMaxRead);
      if (moved) continue;
      RC_ASSERT(!finished.empty());
      finished.pop_front();
    }
  }));
}

TEST(FlowControlTest, StalledBodyStopsClaimingRoom) {
  ByteBudget budget(16 * kMiB);
  FlowControl control(budget);
  FlowControl::Share share(control);
  share.Grow(kMiB, 15 * kMiB);
  ASSERT_FALSE(control.MayStart());
  for (int tenths = 0; tenths < 5; ++tenths) share.Fade();
  EXPECT_TRUE(control.MayStart());
}

}  // namespace
}  // namespace joist::storage::http
