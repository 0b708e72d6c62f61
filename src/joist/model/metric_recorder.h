#pragma once

#include <mutex>
#include <string_view>

#include "joist/model/metrics.h"

namespace joist {

// Gathers the metrics of one bundle. Thread-safe, so that they can be read while it runs.
class MetricRecorder {
 public:
  // While it lives, this thread's updates go to `recorder` under the name of `step`.
  class Scope {
   public:
    Scope(MetricRecorder& recorder, std::string_view step);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    static void Record(Metrics::Kind kind, std::string_view name, const MetricValue& value);

   private:
    MetricRecorder& recorder_;
    std::string_view step_;
    const Scope* outer_;
  };

  Metrics Read() const;
  // Reads and starts afresh.
  Metrics Take();

 private:
  mutable std::mutex mutex_;
  Metrics metrics_;
};

}  // namespace joist
