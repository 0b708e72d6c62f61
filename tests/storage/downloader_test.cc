// What a caller of the downloader relies on. tests/interop/test_http.py covers HTTP itself.

#include "joist/storage/downloader.h"

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <format>
#include <latch>
#include <mutex>

#include "joist/base/error.h"
#include "tests/storage/loopback_server.h"

namespace joist::storage {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""h;

std::string Sized(std::size_t size) {
  return std::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", size) +
         std::string(size, 'x');
}

std::string Chunked(std::size_t size) {
  return std::format("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n", size) +
         std::string(size, 'x') + "\r\n0\r\n\r\n";
}

// Hands results from the I/O thread to the test.
class Results {
 public:
  Downloader::Callback Sink() {
    return [this](OrRejection<Body> result) {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(result));
      arrived_.notify_one();
    };
  }

  OrRejection<Body> Next() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, 20'000ms, [&] { return !queue_.empty(); })) {
      throw Error("no result came");
    }
    OrRejection<Body> result = std::move(queue_.front());
    queue_.pop_front();
    return result;
  }

  // The next body's size, or the cause of its rejection.
  std::string NextSize() {
    OrRejection<Body> result = Next();
    return result ? std::to_string(result->Load().size()) : result.error().cause;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<OrRejection<Body>> queue_;
};

// A server, and a client that asks it.
struct Rig {
  Rig(LoopbackServer::Respond respond, std::size_t budget_bytes, DownloadOptions options = {})
      : server(std::move(respond)), budget(budget_bytes), downloader(Allowing(options), budget) {}

  static DownloadOptions Allowing(DownloadOptions& options) {
    options.allow_private_hosts = true;
    return options;
  }

  void Submit(std::string_view path, int count = 1) {
    for (int i = 0; i < count; ++i) client.Submit(server.Url(path), results.Sink());
  }

  LoopbackServer server;
  ByteBudget budget;
  Downloader downloader;
  Results results;
  Downloader::Client client{downloader};
};

TEST(DownloaderTest, SlowConsumerBoundsMemoryWhetherOrNotLengthsAreKnown) {
  constexpr std::size_t kSize = 5 * kMiB;
  constexpr std::size_t kLimit = 16 * kMiB;
  for (const std::string& response : {Sized(kSize), Chunked(kSize)}) {
    // With no folder to park bodies in, all that the budget counts is memory.
    Rig rig([&](auto) { return std::string_view(response); }, kLimit, {.temp_folder = "/dev/null"});
    rig.Submit("/", 64);
    for (int i = 0; i < 64; ++i) {
      std::this_thread::sleep_for(i == 0 ? 200ms : 2ms);
      ASSERT_LE(rig.budget.used(), kLimit * 3 / 2 + 2 * kSize);
      ASSERT_EQ(rig.results.NextSize(), std::to_string(kSize));
    }
    EXPECT_EQ(rig.budget.used(), 0);
  }
}

TEST(DownloaderTest, BodiesLargerThanTheBudgetAllArrive) {
  const std::string response = Chunked(3 * kMiB);
  for (const std::size_t limit : {std::size_t{1}, kMiB}) {
    Rig rig([&](auto) { return std::string_view(response); }, limit);
    rig.Submit("/", 12);
    for (int i = 0; i < 12; ++i) ASSERT_EQ(rig.results.NextSize(), std::to_string(3 * kMiB));
  }
}

TEST(DownloaderTest, TimeQueuedOrHeldBackIsNotTimedOut) {
  const std::string response = Sized(2 * kMiB);
  Rig rig([&](auto) { return std::string_view(response); }, kMiB, {.timeout = 1000ms});
  rig.Submit("/", 12);
  std::this_thread::sleep_for(1300ms);
  for (int i = 0; i < 12; ++i) ASSERT_EQ(rig.results.NextSize(), std::to_string(2 * kMiB));
}

TEST(DownloaderTest, AThousandStalledRequestsKeepNoOtherFromStarting) {
  const std::string good = Sized(10);
  const auto respond = [&](std::string_view path) -> std::string_view {
    if (path == "/good") return good;
    return path == "/silent" ? "" : "HTTP/1.1 200 OK\r\nContent-Length: 50000000\r\n\r\nx";
  };
  Rig rig(respond, 48 * kMiB, {.timeout = 1h, .per_host = 2000});
  rig.Submit("/silent", 500);
  rig.Submit("/boastful", 500);
  rig.Submit("/good");
  EXPECT_EQ(rig.results.NextSize(), "10");
}

TEST(DownloaderTest, AHostThatStallsInLargeBodiesKeepsNoOtherFromFinishing) {
  const std::string half = Sized(2 * kMiB).substr(0, kMiB);
  const std::string good = Sized(kMiB);
  const LoopbackServer other([&](auto) { return std::string_view(good); });
  Rig rig([&](auto) { return std::string_view(half); }, 16 * kMiB, {.timeout = 1h});
  rig.Submit("/", 64);
  while (rig.budget.used() < 4 * kMiB) std::this_thread::yield();

  for (int i = 0; i < 20; ++i) rig.client.Submit(other.Url("/"), rig.results.Sink());

  for (int i = 0; i < 20; ++i) ASSERT_EQ(rig.results.NextSize(), std::to_string(kMiB));
}

TEST(DownloaderTest, CancelDropsOneClientsRequestsAndFreesTheirPlaces) {
  const std::string good = Sized(10);
  std::latch stalled(2);
  const auto respond = [&](std::string_view path) -> std::string_view {
    if (path == "/good") return good;
    stalled.count_down();
    return "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart";
  };
  Rig rig(respond, kMiB, {.timeout = 1h, .per_host = 2});
  const auto captured = std::make_shared<int>();
  Downloader::Client other(rig.downloader);
  for (int i = 0; i < 1000; ++i) {
    other.Submit(rig.server.Url("/stall"), [captured](const auto&) { ADD_FAILURE(); });
  }
  rig.Submit("/good");
  stalled.wait();

  other.Cancel();

  EXPECT_EQ(captured.use_count(), 1);
  EXPECT_EQ(rig.results.NextSize(), "10");
  EXPECT_EQ(rig.budget.used(), 0);
}

TEST(DownloaderTest, CancellingHeldTransfersLeavesTheDownloaderUsable) {
  const std::string response = Sized(2 * kMiB);
  Rig rig([&](auto) { return std::string_view(response); }, kMiB);
  {
    Results unread;
    Downloader::Client other(rig.downloader);
    for (int i = 0; i < 12; ++i) other.Submit(rig.server.Url("/"), unread.Sink());
    const auto first = unread.Next();
    std::this_thread::sleep_for(50ms);
  }
  rig.Submit("/", 12);
  for (int i = 0; i < 12; ++i) ASSERT_EQ(rig.results.NextSize(), std::to_string(2 * kMiB));
}

TEST(DownloaderTest, SizeLimitIsExact) {
  for (const auto make : {Sized, Chunked}) {
    const std::string fits = make(1000);
    const std::string over = make(1001);
    Rig rig([&](auto path) { return std::string_view(path == "/fits" ? fits : over); }, kMiB,
            {.max_bytes = 1000});
    rig.Submit("/fits");
    EXPECT_EQ(rig.results.NextSize(), "1000");
    rig.Submit("/over");
    EXPECT_EQ(rig.results.NextSize(), "too_large");
  }
}

TEST(DownloaderTest, OnlyFailuresThatMayPassAreTransient) {
  const auto respond = [](std::string_view path) -> std::string_view {
    if (path == "/stall") return "";
    return path == "/gone" ? "HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n"
                           : "HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n";
  };
  Rig rig(respond, kMiB, {.timeout = 500ms, .retries = 0});
  for (const std::string_view path : {"/gone", "/busy", "/stall"}) {
    rig.Submit(path);
    EXPECT_EQ(rig.results.Next().error().transient, path != "/gone") << path;
  }
}

TEST(DownloaderTest, RobotsTagCanBeIgnored) {
  const auto respond = [](auto) -> std::string_view {
    return "HTTP/1.1 200 OK\r\nX-Robots-Tag: noai\r\nContent-Length: 1\r\n\r\nx";
  };
  Rig rig(respond, kMiB, {.honour_robots_tag = false});
  rig.Submit("/");
  EXPECT_EQ(rig.results.NextSize(), "1");
}

TEST(DownloaderTest, WrongOptionsAreUsageErrors) {
  ByteBudget budget(kMiB);
  for (const DownloadOptions& options : std::vector<DownloadOptions>{
           {.timeout = 0ms}, {.retries = -1}, {.per_host = 0}, {.proxy = "ftp://proxy.test"}}) {
    EXPECT_THROW(Downloader(options, budget), UsageError);
  }
}

}  // namespace
}  // namespace joist::storage
