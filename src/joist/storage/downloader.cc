#include "joist/storage/downloader.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "joist/base/error.h"
#include "joist/storage/http/scheduler.h"
#include "joist/storage/path.h"
#include "joist/storage/url.h"

namespace joist::storage {
namespace {

// The messages leave the proxy out, since its URL may hold a password.
void CheckProxy(std::string_view proxy) {
  constexpr std::array kSchemes = {"http", "https", "socks4", "socks4a", "socks5", "socks5h"};
  const std::string scheme = absl::AsciiStrToLower(Scheme(proxy));
  if (!std::ranges::contains(kSchemes, scheme) ||
      !ParseUrl("http" + std::string(proxy.substr(scheme.size())))) {
    throw UsageError("the proxy is not a valid URL",
                     {.help = "write http://HOST:PORT, https://HOST:PORT or socks5h://HOST:PORT"});
  }
}

DownloadOptions Checked(DownloadOptions options) {
  if (!(options.timeout.count() > 0)) throw UsageError("the timeout must be above zero");
  if (options.retries < 0) throw UsageError("the number of retries cannot be negative");
  if (options.per_host < 1) throw UsageError("the requests per host must be at least 1");
  if (!options.proxy.empty()) CheckProxy(options.proxy);
  return options;
}

struct Submission {
  OrRejection<Url> url;
  http::Request request;
};

struct Cancellation {
  http::Pending* client;
  std::promise<void> done;
};

}  // namespace

const std::string& Body::Load() {
  if (const Descriptor file = std::exchange(on_disk, Descriptor())) {
    in_memory.resize(lease.bytes());
    if (file.ReadAt(0, in_memory) != in_memory.size()) {
      throw SystemError("read back", "a download", errno);
    }
  }
  return in_memory;
}

// Owns the scheduler, and passes it the orders of other threads.
class Downloader::Thread {
 public:
  using Order = std::variant<Submission, Cancellation>;

  Thread(DownloadOptions options, ByteBudget& budget)
      : scheduler_(std::move(options), budget),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  void Post(Order order) {
    std::unique_lock lock(mutex_);
    orders_.push_back(std::move(order));
    const bool is_first = orders_.size() == 1;
    lock.unlock();
    if (is_first) scheduler_.Wake();
  }

 private:
  void Run(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "joist-download");
    const std::stop_callback wake(stop, [this] { scheduler_.Wake(); });
    while (!stop.stop_requested()) {
      for (Order& order : TakeOrders()) Obey(order);
      scheduler_.Step();
    }
  }

  std::vector<Order> TakeOrders() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(orders_, {});
  }

  void Obey(Order& order) {
    if (auto* submission = std::get_if<Submission>(&order)) {
      scheduler_.Submit(std::move(submission->url), std::move(submission->request));
    } else {
      auto& cancellation = std::get<Cancellation>(order);
      scheduler_.Cancel(cancellation.client);
      cancellation.done.set_value();
    }
  }

  http::Scheduler scheduler_;
  std::mutex mutex_;
  std::vector<Order> orders_;
  std::jthread thread_;
};

Downloader::Downloader(DownloadOptions options, ByteBudget& budget)
    : thread_(std::make_unique<Thread>(Checked(std::move(options)), budget)) {}

Downloader::~Downloader() = default;

void Downloader::Client::Submit(std::string_view url, Callback done) {
  Submission submission{ParseUrl(url), {.done = std::move(done), .client = &pending_}};
  ++pending_;
  downloader_.thread_->Post(std::move(submission));
}

void Downloader::Client::Cancel() {
  if (pending_ == 0) return;
  Cancellation cancellation{.client = &pending_};
  const std::future<void> done = cancellation.done.get_future();
  downloader_.thread_->Post(std::move(cancellation));
  done.wait();
}

}  // namespace joist::storage
