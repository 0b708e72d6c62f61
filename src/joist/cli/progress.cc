#include "joist/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/transforms/dataset/planned_row.h"
#include "joist/transforms/dataset/receipt.h"

namespace joist::cli {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kBarInterval(100);
constexpr milliseconds kLogInterval(5000);
constexpr milliseconds kRateWindow(15000);

// Rows a second, over the last while.
class Rate {
 public:
  double Update(std::int64_t done) {
    const Clock::time_point now = Clock::now();
    while (points_.size() > 1 && now - points_.front().first > kRateWindow) points_.pop_front();
    const auto [since, done_then] = points_.front();
    points_.emplace_back(now, done);
    const double seconds = std::chrono::duration<double>(now - since).count();
    return std::max(0.0, static_cast<double>(done - done_then) / seconds);
  }

 private:
  std::deque<std::pair<Clock::time_point, std::int64_t>> points_ = {{Clock::now(), 0}};
};

struct Status {
  double share = 0;
  std::string text;
};

Status Describe(const Metrics& metrics, Rate& rate) {
  const std::int64_t total = metrics.counter(dataset::kRowsPlanned);
  const std::int64_t done_now = metrics.counter(dataset::kRowsDone);
  const std::int64_t done = done_now + metrics.counter(dataset::kRowsResumed);
  const double per_second = rate.Update(done_now);
  if (metrics.counter(dataset::kPlansDone) == 0 || total == 0) {
    return {.text = "reading manifests: " + FormatCount(metrics.counter(dataset::kRowsRead))};
  }
  const double share = static_cast<double>(done) / static_cast<double>(total);
  const double seconds_left = std::ceil(static_cast<double>(total - done) / per_second);
  const std::string left = per_second == 0     ? "?"
                           : seconds_left < 10 ? Formatted("{} s", seconds_left)
                                               : FormatDuration(seconds_left);
  return {share,
          Formatted("{:.0f}%  {}/{}  {} rows/s  {} left  {} rejected", std::floor(100 * share),
                    FormatCount(done), FormatCount(total), FormatCount(std::llround(per_second)),
                    left, FormatCount(metrics.counter(dataset::kRowsRejected)))};
}

// Empty when there is nothing to tell.
std::string DescribeShards(const std::string& output) {
  std::int64_t shards = 0;
  std::int64_t written = 0;
  std::int64_t rejected = 0;
  try {
    for (const dataset::Receipt& receipt : dataset::ReadReceipts(dataset::Layout(output))) {
      shards += receipt.name.empty() ? 0 : 1;
      written += receipt.written;
      rejected += dataset::Total(receipt.rejected) + dataset::Total(receipt.retryable);
    }
  } catch (const Error&) {
    return "";  // If the folder stays out of reach, the job itself says so.
  }
  if (written + rejected == 0) return "";
  return Formatted("so far {} in {}, {} rejected", CountOf(written, "sample"),
                   CountOf(shards, "shard"), FormatCount(rejected));
}

// Never as wide as the terminal: a line that wraps cannot be redrawn.
std::string Bar(const Status& status) {
  constexpr int kTextRoom = 58;
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const int columns = (window.ws_col > 0 ? window.ws_col : 80) - 1;
  const int text = std::max<int>(kTextRoom, std::ssize(status.text));
  const int width = std::min(columns - text - 1, 40);
  if (width < 5) return status.text.substr(0, columns);
  std::string bar;
  for (int i = 0; i < width; ++i) bar += i + 1 <= status.share * width ? "█" : "░";
  return bar + " " + status.text;
}

void Show(const std::stop_token& stop, const Job& job, const std::string& output) {
  const char* const term = std::getenv("TERM");
  const bool terminal =
      isatty(STDERR_FILENO) != 0 && (term == nullptr || term != std::string("dumb"));
  Rate rate;
  Clock::time_point next_look = Clock::now() + kLogInterval;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (!never.wait_for(lock, stop, terminal ? kBarInterval : kLogInterval,
                         [&] { return stop.stop_requested(); })) {
    const Metrics metrics = job.metrics();
    if (!metrics.entries().empty()) {
      const Status status = Describe(metrics, rate);
      terminal ? SetStatusLine(Bar(status)) : Log(status.text);
    } else if (const Clock::time_point start = Clock::now(); start >= next_look) {
      if (const std::string text = DescribeShards(output); !text.empty()) {
        terminal ? SetStatusLine(text) : Log(text);
      }
      // Reading thousands of receipts from a bucket may take a twentieth of the time.
      next_look = start + std::max<Clock::duration>(kLogInterval, 20 * (Clock::now() - start));
    }
  }
  SetStatusLine("");
}

}  // namespace

Progress::Progress(const Job& job, const std::string& output)
    : thread_(Show, std::cref(job), output) {}

}  // namespace joist::cli
