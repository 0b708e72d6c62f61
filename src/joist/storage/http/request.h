#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>

#include "joist/storage/downloader.h"

namespace joist::storage::http {

using Clock = std::chrono::steady_clock;

// A client's count of unanswered requests. Its address identifies the client.
using Pending = std::atomic<std::size_t>;

// One URL's way through queues, redirects and retries. Small, since whole shards wait as these.
struct Request {
  std::string url;  // Of the current hop.
  Downloader::Callback done;
  Pending* client = nullptr;
  Clock::duration spent{};  // By this attempt's earlier hops.
  int retries = 0;
  short redirects = 0;
  bool decompress = true;
};

}  // namespace joist::storage::http
