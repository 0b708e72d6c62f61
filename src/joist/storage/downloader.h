#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "joist/base/byte_budget.h"
#include "joist/base/rejection.h"
#include "joist/base/units.h"
#include "joist/storage/descriptor.h"

namespace joist::storage {

inline constexpr std::size_t kMaxImageBytes = 64 * kMiB;

struct DownloadOptions {
  // For one attempt with its redirects. Time spent queued or held back here does not count.
  std::chrono::duration<double> timeout{30};
  int retries = 2;
  int per_host = 64;  // Requests in flight.
  bool allow_private_hosts = false;
  std::string proxy;                       // None when empty, whatever the environment says.
  std::size_t max_bytes = kMaxImageBytes;  // Of one body, after decompression.
  bool honour_robots_tag = true;
  std::string temp_folder = "/var/tmp";  // Where the bodies of a slow host may wait.

  bool operator==(const DownloadOptions&) const = default;
};

// A whole response body. Downloads slow down while too many of these are alive.
struct Body {
  // The bytes. Reads them in, on the caller's thread, if they waited on disk. Throws Error.
  const std::string& Load();

  ByteLease lease;
  std::string in_memory;
  Descriptor on_disk;
};

// Fetches HTTP and HTTPS URLs for any number of threads, on one I/O thread of its own.
// docs/fetching.md states its behaviour and its causes of rejection.
//
// Bodies are leased from `budget`, which must outlive them and the downloader. Every lease on that
// budget has to come back without waiting for another download.
class Downloader {
 public:
  // Runs on the I/O thread, so it must be quick, and must not throw or cancel.
  using Callback = std::move_only_function<void(OrRejection<Body>)>;

  // The requests of one caller. Thread-safe. Must not outlive its downloader.
  class Client {
   public:
    explicit Client(Downloader& downloader) : downloader_(downloader) {}
    ~Client() { Cancel(); }

    // Calls `done` exactly once, unless cancelled. Never blocks: a queued request costs little
    // more than its URL, and each host is asked in the order of submission.
    void Submit(std::string_view url, Callback done);
    // Drops all that was submitted, without waiting for the network. Once it returns, none of
    // those callbacks is running, or will run.
    void Cancel();

   private:
    Downloader& downloader_;
    std::atomic<std::size_t> pending_ = 0;
  };

  // Throws UsageError for an option that is out of range, or a proxy that is not a URL.
  Downloader(DownloadOptions options, ByteBudget& budget);
  ~Downloader();

 private:
  class Thread;
  std::unique_ptr<Thread> thread_;
};

}  // namespace joist::storage
