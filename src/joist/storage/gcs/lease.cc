#include "joist/storage/gcs/lease.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/gcs/backoff.h"

namespace joist::storage::gcs {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;

constexpr auto kRenewal = Lease::kTerm / 6;
// By the service's clock and ours, which may differ, but hardly by this much.
constexpr auto kLongAgo = 10min;

std::string FirstLine(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Processes with the same one see each other under the same ids. Empty when it is not known.
std::string ProcessSpace() {
  std::error_code error;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  const std::string boot = FirstLine("/proc/sys/kernel/random/boot_id");
  // Where other users' processes are hidden, only one's own can be judged.
  return error || boot.empty() ? "" : Formatted("{} {} {}", boot, space, getuid());
}

// The id with the start time, since ids are reused. Empty when there is no such live process.
std::string LiveProcess(const std::string& id) {
  constexpr std::size_t kStartTime = 19;  // Among the fields after the command's name.
  const std::string status = FirstLine("/proc/" + id + "/stat");
  const std::vector<std::string> fields =
      absl::StrSplit(status.substr(status.rfind(')') + 1), ' ', absl::SkipEmpty());
  return fields.size() > kStartTime && fields[0] != "Z" ? id + ' ' + fields[kStartTime] : "";
}

std::int64_t Write(const Location& object, std::int64_t in_place_of) {
  const Metadata holder = {{"joist_lease_seconds", std::to_string(Lease::kTerm.count())},
                           {"joist_lease_space", ProcessSpace()},
                           {"joist_lease_process", LiveProcess(std::to_string(getpid()))}};
  return object.bucket.Put(object.name, "", {in_place_of, holder}).generation;
}

// Without a lease's metadata, as when a local dataset was copied here, nobody holds it.
bool HasLiveHolder(const Location& object, Object lock) {
  int seconds = 0;
  if (!absl::SimpleAtoi(lock.metadata["joist_lease_seconds"], &seconds)) return false;
  const std::string& process = lock.metadata["joist_lease_process"];
  if (const std::string here = ProcessSpace();
      !here.empty() && !process.empty() && here == lock.metadata["joist_lease_space"]) {
    return LiveProcess(process.substr(0, process.find(' '))) == process;
  }
  const auto term = std::min<std::chrono::seconds>(std::chrono::seconds(seconds), kLongAgo);
  if (Clock::now().time_since_epoch() - std::chrono::nanoseconds(lock.updated_nanos) > kLongAgo) {
    return false;
  }
  Log(Formatted("Waiting up to {} s to see whether the run that took {} is still going",
                term.count(), object.path()));
  for (const auto end = std::chrono::steady_clock::now() + term;
       std::chrono::steady_clock::now() < end;) {
    std::this_thread::sleep_for(500ms);
    const std::optional<Object> now = object.bucket.Stat(object.name);
    if (!now || now->generation != lock.generation) return now.has_value();
  }
  return false;
}

}  // namespace

std::unique_ptr<Lease> Lease::TryTake(const Location& object) {
  const auto replace = [&](std::int64_t generation) -> std::unique_ptr<Lease> {
    try {
      return std::make_unique<Lease>(object, Write(object, generation));
    } catch (const BucketError& error) {
      if (error.kind() == BucketError::Kind::kChanged) return nullptr;
      throw;
    }
  };
  if (auto lease = replace(0)) return lease;
  std::optional<Object> lock = object.bucket.Stat(object.name);
  if (lock && HasLiveHolder(object, *lock)) return nullptr;
  if (lock && !object.bucket.Stat(object.name)) lock.reset();  // Given up while we watched.
  return replace(lock ? lock->generation : 0);
}

Lease::Lease(Location object, std::int64_t generation)
    : object_(std::move(object)),
      generation_(generation),
      renewed_(Clock::now()),
      renewer_([this](const std::stop_token& stop) { KeepRenewing(stop); }) {}

Lease::~Lease() {
  renewer_.request_stop();
  renewer_.join();
  try {
    object_.bucket.Delete(object_.name, generation_);
  } catch (const BucketError&) {
    // Ignored: it is another's by now, or it will run out.
  }
}

void Lease::Confirm() {
  try {
    RenewIfOlderThan(kTerm / 2);
  } catch (const BucketError& error) {
    if (error.kind() != BucketError::Kind::kChanged) throw;
    throw UsageError("this run has lost its lock, " + object_.path(),
                     {.cause = "it could not reach the bucket for a while, and another took over",
                      .help = "let the other run finish"});
  }
}

void Lease::RenewIfOlderThan(std::chrono::nanoseconds age) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (std::chrono::abs(now - renewed_) < age) return;
  try {
    generation_ = Write(object_, generation_);
    renewed_ = now;
  } catch (const BucketError& error) {
    if (error.kind() == BucketError::Kind::kChanged) renewed_ = {};
    throw;
  }
}

void Lease::KeepRenewing(const std::stop_token& stop) {
  while (Sleep(kRenewal, stop)) {
    try {
      RenewIfOlderThan(kRenewal / 2);
    } catch (const BucketError&) {
      // Ignored: Confirm() reports it, before anything that needs the lock.
    }
  }
}

}  // namespace joist::storage::gcs
