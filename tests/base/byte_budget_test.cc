#include "joist/base/byte_budget.h"

#include <gtest/gtest.h>

#include <atomic>

#include "joist/base/thread_pool.h"

namespace joist {
namespace {

TEST(ByteBudgetTest, AnOversizedRequestWaitsForAnIdleBudget) {
  ByteBudget budget(100);
  int wakes = 0;
  auto small = budget.TryLease(10);
  ASSERT_FALSE(budget.TryLease(500, [&] { ++wakes; }));

  small.reset();

  EXPECT_EQ(wakes, 1);
  EXPECT_TRUE(budget.TryLease(500));
}

TEST(ByteBudgetTest, ALeaseFollowsTheTrueSize) {
  ByteBudget budget(100);
  ByteLease lease = budget.Lease(10);
  lease.Resize(300);
  EXPECT_EQ(budget.used(), 300);
  lease = {};
  EXPECT_EQ(budget.used(), 0);
}

TEST(ByteBudgetTest, ThreadsTogetherStayWithinTheLimit) {
  ByteBudget budget(100);
  std::atomic<int> within = 0;
  {
    ThreadPool pool(8);
    for (int i = 0; i < 1000; ++i) {
      pool.Post([&] {
        const ByteLease lease = budget.Lease(40);
        if (budget.used() <= 100) ++within;
      });
    }
  }
  EXPECT_EQ(within, 1000);
}

}  // namespace
}  // namespace joist
