#include "joist/storage/http/host_queues.h"

#include <gtest/gtest.h>

namespace joist::storage::http {
namespace {

using std::chrono::seconds;

class HostQueuesTest : public testing::Test {
 protected:
  // A request's host is the first letter of its name.
  void Add(std::initializer_list<std::string> names, Pending* client = nullptr) {
    for (const auto& name : names)
      queues_.AddLast(name.substr(0, 1), {.url = name, .client = client});
  }

  std::string TakeAll(seconds elapsed = {}) {
    std::string names;
    while (const auto turn = queues_.Take(start_ + elapsed)) {
      names += turn->request.url + " ";
      queues_.EndLookup(turn->host, /*resolved=*/true);
    }
    return names;
  }

  HostQueues queues_{/*per_host=*/2};
  const Clock::time_point start_ = Clock::now();
};

TEST_F(HostQueuesTest, HostsTakeTurnsUnderTheirCap) {
  Add({"a1", "a2", "a3", "b1", "b2"});
  EXPECT_EQ(TakeAll(), "a1 b1 a2 b2 ");
  queues_.Release("a");
  EXPECT_EQ(TakeAll(), "a3 ");
}

TEST_F(HostQueuesTest, OneRequestAtATimeLooksAHostUpUntilThatFails) {
  Add({"a1", "a2", "a3", "a4"});
  for (const bool resolved : {true, false}) {
    EXPECT_TRUE(queues_.Take(start_));
    EXPECT_FALSE(queues_.Take(start_));
    queues_.EndLookup("a", resolved);
    queues_.Release("a");
  }
  EXPECT_TRUE(queues_.Take(start_));
  EXPECT_TRUE(queues_.Take(start_));
}

TEST_F(HostQueuesTest, LongestPauseHoldsOneHostEvenWhileItIsIdle) {
  Add({"a1"});
  TakeAll();
  for (const int wait : {2, 5, 3}) queues_.Pause("a", start_ + seconds(wait));
  queues_.Release("a");
  Add({"a2", "b1"});
  EXPECT_EQ(TakeAll(seconds(4)), "b1 ");
  EXPECT_EQ(queues_.NextTurn(), start_ + seconds(5));
  EXPECT_EQ(TakeAll(seconds(5)), "a2 ");
}

TEST_F(HostQueuesTest, DropTakesOnlyOneClientsRequestsAndIdleHostsAreForgotten) {
  Pending client;
  Add({"a1", "b1"}, &client);
  Add({"a2"});
  queues_.AddFirstAt(start_, "c", {.url = "c1", .client = &client});
  EXPECT_EQ(queues_.Drop(&client), 3);
  EXPECT_EQ(TakeAll(), "a2 ");
  queues_.Release("a");
  EXPECT_EQ(queues_.host_count(), 0);
}

}  // namespace
}  // namespace joist::storage::http
