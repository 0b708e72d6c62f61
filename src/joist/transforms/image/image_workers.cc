#include "joist/transforms/image/image_workers.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <stop_token>
#include <utility>

#include "joist/base/digest.h"
#include "joist/base/units.h"
#include "joist/storage/url.h"

namespace joist {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a bundle's thread for every small image would cost a context switch each time.
constexpr std::size_t kWakeBytes = 512 * kKiB;

// More than this for each thread only lengthens the queue in front of the decoders.
constexpr std::size_t kDownloadBytesPerThread = 32 * kMiB;

constexpr int kMaxBucketThreads = 256;

}  // namespace

struct ImageWorkers::Orders::Inbox {
  void Deliver(Result result) {
    std::unique_lock lock(mutex);
    if (cancel.stop_requested()) return;
    bytes += result.lease.bytes();
    results.push_back(std::move(result));
    const bool wake = WorthCollecting();
    lock.unlock();
    if (wake) arrived.notify_one();
  }

  bool WorthCollecting() const { return bytes >= kWakeBytes || results.size() == uncollected; }

  std::stop_source cancel;
  std::mutex mutex;
  std::condition_variable arrived;
  std::vector<Result> results;
  std::size_t bytes = 0;
  std::size_t uncollected = 0;
};

// What the pool does for one request.
struct ImageWorkers::Orders::Task {
  void Post(OrRejection<storage::Body> body) const {
    workers->pool_.Post([task = *this, body = std::move(body)] mutable {
      task.Run([&] { return std::move(body); });
    });
  }

  void FetchObject(const storage::BucketImageReader& reader, std::string_view path) const {
    if (inbox->cancel.stop_requested()) return;
    try {
      Post(reader.Read(path, workers->download_budget_, inbox->cancel.get_token()));
    } catch (const std::exception& error) {
      Post(std::unexpected(Rejection{"processing_failed", error.what(), true}));
    }
  }

  // `fetch` gives the bytes, which are dropped before any wait for room for the result.
  template <typename Fetch>
  void Run(Fetch fetch) const {
    if (inbox->cancel.stop_requested()) return;
    thread_local Clock::time_point idle_since;
    Result result{.ticket = ticket};
    try {
      OrRejection<storage::Body> body = fetch();
      result.fetch_time = Clock::now() - std::max(idle_since, submitted);
      result.image = body.and_then([&](auto& got) { return Prepare(got.Load(), result); });
    } catch (const std::exception& error) {
      // Such as a lack of memory for one huge picture, which must not end the run.
      result.image = std::unexpected(Rejection{"processing_failed", error.what(), true});
    }
    result.lease = workers->result_budget_.Lease(result.image ? result.image->bytes.size() : kKiB);
    inbox->Deliver(std::move(result));
    idle_since = Clock::now();
  }

  OrRejection<image::Prepared> Prepare(std::string_view bytes, Result& result) const {
    if (md5) result.md5 = Digest(Digest::Kind::kMd5).Add(bytes).Finish();
    if (sha256) result.sha256 = Digest(Digest::Kind::kSha256).Add(bytes).Finish();
    if (!workers->options_.prepare) return image::Prepared{.bytes = std::string(bytes)};
    return image::Prepare(bytes, *workers->options_.prepare);
  }

  ImageWorkers* workers;
  std::shared_ptr<Inbox> inbox;
  std::size_t ticket;
  Clock::time_point submitted;
  bool md5;
  bool sha256;
};

ImageWorkers::Orders::Orders(ImageWorkers& workers)
    : workers_(workers), inbox_(std::make_shared<Inbox>()), downloads_(workers.downloader_) {}

ImageWorkers::Orders::~Orders() {
  std::vector<Result> dropped;
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->cancel.request_stop();
  dropped.swap(inbox_->results);
}

void ImageWorkers::Orders::Submit(std::size_t ticket, const Request& request) {
  {
    const std::scoped_lock lock(inbox_->mutex);
    ++inbox_->uncollected;
  }
  Task task{&workers_, inbox_, ticket, Clock::now(), request.md5, request.sha256};
  if (storage::IsHttpUrl(request.location)) {
    downloads_.Submit(request.location,
                      [task = std::move(task)](auto body) { task.Post(std::move(body)); });
    return;
  }
  const Readers& readers = workers_.ReadersFor(request.folder);
  if (readers.bucket.Serves(request.location)) {
    workers_.BucketPool().Post(
        [task = std::move(task), &reader = readers.bucket, path = std::string(request.location)] {
          task.FetchObject(reader, path);
        });
    return;
  }
  workers_.pool_.Post(
      [task = std::move(task), &reader = readers.local, path = std::string(request.location)] {
        task.Run([&] {
          return reader.Read(path).transform(
              [](std::string bytes) { return storage::Body{.in_memory = std::move(bytes)}; });
        });
      });
}

std::vector<ImageWorkers::Result> ImageWorkers::Orders::Collect(
    std::chrono::milliseconds patience) {
  std::unique_lock lock(inbox_->mutex);
  inbox_->arrived.wait_for(lock, patience, [this] { return inbox_->WorthCollecting(); });
  inbox_->uncollected -= inbox_->results.size();
  inbox_->bytes = 0;
  return std::exchange(inbox_->results, {});
}

ImageWorkers::ImageWorkers(Options options)
    : options_(std::move(options)),
      download_budget_(
          std::min(options_.memory_limit / 4, kDownloadBytesPerThread * options_.threads)),
      result_budget_(options_.memory_limit / 16),
      downloader_(options_.download, download_budget_),
      pool_(options_.threads) {
  ReadersFor(".");  // Checks the roots.
}

ThreadPool& ImageWorkers::BucketPool() {
  std::call_once(bucket_pool_started_, [this] {
    bucket_pool_ =
        std::make_unique<ThreadPool>(std::min(options_.download.per_host, kMaxBucketThreads));
  });
  return *bucket_pool_;
}

const ImageWorkers::Readers& ImageWorkers::ReadersFor(std::string_view folder) {
  const std::scoped_lock lock(readers_mutex_);
  if (const auto known = readers_.find(folder); known != readers_.end()) return known->second;
  return readers_.try_emplace(std::string(folder), folder, options_.image_roots).first->second;
}

}  // namespace joist
