#pragma once

#include <functional>
#include <string>

#include "joist/model/metrics.h"

namespace joist {

// Runs one pipeline, once. Making one starts nothing. All but Run() may be called from any thread
// at any time, even before Run().
class Runner {
 public:
  virtual ~Runner() = default;

  // Calls `tick` on this thread many times a second. Throws Error or Cancelled.
  virtual void Run(const std::function<void()>& tick) = 0;
  // What --dry-run prints.
  virtual std::string Describe() const = 0;

  virtual void Cancel() = 0;
  virtual void Drain() = 0;
  virtual Metrics metrics() const = 0;
};

}  // namespace joist
