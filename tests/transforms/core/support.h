#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <mutex>
#include <numeric>
#include <string>
#include <vector>

#include "joist/launch/job.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/map.h"

namespace joist {

// Values gathered from any thread. Copies share them.
template <typename T>
class Gathered {
 public:
  void Add(T value) const {
    const std::scoped_lock lock(state_->mutex);
    state_->values.push_back(std::move(value));
  }
  std::vector<T> operator*() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->values;
  }

 private:
  struct State {
    std::mutex mutex;
    std::vector<T> values;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Holds the elements once the pipeline has run.
template <typename T>
Gathered<Owned<T>> Gather(const PCollection<T>& input) {
  const Gathered<Owned<T>> gathered;
  input | ParDo([gathered](const T& element) { gathered.Add(ToOwned(element)); });
  return gathered;
}

template <typename T>
std::vector<Owned<T>> RunAndGather(const PCollection<T>& input) {
  const auto gathered = Gather(input);
  Run(input.pipeline());
  return *gathered;
}

inline std::vector<int> Range(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// The message of the E that `action` throws.
template <typename E = Error>
std::string Thrown(const std::function<void()>& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace joist
