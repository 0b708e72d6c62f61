#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "joist/base/byte_budget.h"
#include "joist/base/rejection.h"
#include "joist/base/thread_pool.h"
#include "joist/image/image.h"
#include "joist/storage/bucket_image_reader.h"
#include "joist/storage/downloader.h"
#include "joist/storage/local_image_reader.h"

namespace joist {

// The downloader and the CPU pool that all bundles of a step share. Thread-safe.
// Downloads wait for the pool, and the pool waits for bundles to take its results, so the bytes
// held stay within a share of the memory limit whichever is slowest.
class ImageWorkers {
 public:
  struct Options {
    std::optional<image::PrepareOptions> prepare;  // Without it, results are the fetched bytes.
    storage::DownloadOptions download;
    std::vector<std::string> image_roots;
    int threads = 1;
    std::size_t memory_limit = 0;
  };

  struct Request {
    std::string_view location;  // A URL or a path.
    std::string_view folder;    // Where a relative path starts, and files and objects may lie.
    bool md5 = false;
    bool sha256 = false;
  };

  struct Result {
    std::size_t ticket = 0;
    OrRejection<image::Prepared> image;
    // Of the bytes as fetched, when asked for and there were any.
    std::string md5;
    std::string sha256;
    // How long a thread read the file, or had nothing to do until the download came.
    std::chrono::nanoseconds fetch_time{};
    ByteLease lease;
  };

  // The requests of one bundle, used on its thread. Destruction cancels what is left of them.
  class Orders {
   public:
    explicit Orders(ImageWorkers& workers);
    ~Orders();

    // Never blocks. The result bears `ticket`.
    void Submit(std::size_t ticket, const Request& request);
    // The results so far. Waits until enough have come to be worth a wake-up, or `patience` ends.
    std::vector<Result> Collect(std::chrono::milliseconds patience);

   private:
    struct Inbox;
    struct Task;

    ImageWorkers& workers_;
    std::shared_ptr<Inbox> inbox_;
    storage::Downloader::Client downloads_;
  };

  // Throws UsageError for a wrong option.
  explicit ImageWorkers(Options options);

  bool HasIdleThread() const { return pool_.HasIdleThread(); }

 private:
  // For the manifests of one folder.
  struct Readers {
    Readers(std::string_view folder, const std::vector<std::string>& roots)
        : local(folder, roots), bucket(folder, roots) {}

    storage::LocalImageReader local;
    storage::BucketImageReader bucket;
  };

  const Readers& ReadersFor(std::string_view folder);
  // Threads that wait for buckets, started by the first image that is in one.
  ThreadPool& BucketPool();

  const Options options_;
  ByteBudget download_budget_;
  ByteBudget result_budget_;
  std::mutex readers_mutex_;
  std::map<std::string, Readers, std::less<>> readers_;
  storage::Downloader downloader_;
  // Last, so that their tasks end before what they use.
  ThreadPool pool_;
  std::once_flag bucket_pool_started_;
  std::unique_ptr<ThreadPool> bucket_pool_;
};

}  // namespace joist
