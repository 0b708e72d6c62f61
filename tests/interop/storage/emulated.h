#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <random>
#include <string>

#include "joist/base/format.h"
#include "joist/storage/bucket.h"
#include "joist/storage/unique_name.h"

namespace joist::storage {

// Steers the proxy that test_layer.py has started. tests/interop/emulator.py explains the orders.
inline std::string Order(const std::string& path, std::string json = "") {
  const char* url = std::getenv("JOIST_EMULATOR_CONTROL");
  if (url == nullptr) throw Error("run these tests through tests/interop/storage/test_layer.py");
  return RestClient(url, {.kind = Credentials::Kind::kNone})
      .Call({.method = "POST", .path = path, .body = std::move(json)}, "steer the emulator");
}

struct Fault {
  std::string action = "status";
  std::string ops;
  int status = 0;
  int times = 1;
  int skip = 0;
  int after = 0;
};

inline void Inject(const Fault& fault) {
  Order("/_/inject",
        Formatted(R"({{"action":"{}","ops":"{}","status":{},"times":{},"skip":{},)"
                  R"("after":{},"every":1}})",
                  fault.action, fault.ops, fault.status, fault.times, fault.skip, fault.after));
}

// One of the proxy's counters, or its requests of one kind.
inline std::int64_t Counted(std::string_view name) {
  const std::string state = Order("/_/state");
  const std::size_t at = state.find(Formatted("\"{}\":", name));
  return at == std::string::npos ? 0 : std::stoll(state.substr(at + name.size() + 3));
}

inline void ResetCounters() { Order("/_/reset"); }

// Makes an empty bucket, on a proxy with no faults.
inline std::string NewBucket() {
  Order("/_/heal");
  Order("/_/configure", R"({"delay":0,"page_size":0,"empty_pages":false,"token":"",)"
                        R"("requester_pays":false})");
  std::string name = "test-" + UniqueName();
  Order("/storage/v1/b", Formatted(R"({{"name":"{}"}})", name));
  ResetCounters();
  return name;
}

inline std::string Noise(std::size_t size, unsigned seed = 1) {
  std::string bytes(size + 8, '\0');
  std::mt19937_64 random(seed);
  for (std::size_t i = 0; i < size; i += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[i], &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

inline auto Fails(BucketError::Kind kind) {
  return testing::Throws<BucketError>(testing::Property(&BucketError::kind, kind));
}

}  // namespace joist::storage
