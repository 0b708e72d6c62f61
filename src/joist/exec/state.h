#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/exec/context.h"
#include "joist/exec/host.h"
#include "joist/model/coder.h"

namespace joist {

// Values in the order in which they were added.
template <Storable T>
class BagState {
 public:
  BagState(exec::StateStore& store, std::string_view name) : store_(store), name_(name) {}

  void Add(const T& value) { store_.Append(name_, Encode(value)); }
  bool empty() const { return store_.Read(name_).empty(); }
  std::vector<T> Read() const {
    std::vector<T> values;
    for (ByteReader in(store_.Read(name_)); !in.empty();) {
      T value{};
      Coder<T>::Decode(in, value);
      values.push_back(std::move(value));
    }
    return values;
  }
  void Clear() { store_.Clear(name_); }

 private:
  exec::StateStore& store_;
  std::string name_;
};

template <Storable T>
class ValueState {
 public:
  ValueState(exec::StateStore& store, std::string_view name) : bag_(store, name) {}

  std::optional<T> Read() const {
    std::vector<T> values = bag_.Read();
    return values.empty() ? std::nullopt : std::optional<T>(std::move(values.front()));
  }
  void Write(const T& value) {
    bag_.Clear();
    bag_.Add(value);
  }
  void Clear() { bag_.Clear(); }

 private:
  BagState<T> bag_;
};

// What a CombineFn makes of the values added so far.
template <typename Fn>
class CombiningState {
 public:
  CombiningState(exec::StateStore& store, std::string_view name, Fn fn)
      : fn_(std::move(fn)), state_(store, name) {}

  template <typename Input>
  void Add(const Input& input) {
    Accumulator accumulator = Load();
    fn_.AddInput(accumulator, input);
    state_.Write(accumulator);
  }
  auto Read() const { return fn_.ExtractOutput(Load()); }
  void Clear() { state_.Clear(); }

 private:
  using Accumulator = decltype(std::declval<const Fn&>().CreateAccumulator());

  Accumulator Load() const { return state_.Read().value_or(fn_.CreateAccumulator()); }

  Fn fn_;
  ValueState<Accumulator> state_;
};

// The state and timers of the current key in the current window. A DoFn that takes a State& is
// stateful, and sees each key on one thread at a time. Use one name with one type, and keep no
// handle beyond the call.
class State {
 public:
  explicit State(const Context& context) : context_(context) {}

  template <typename T>
  ValueState<T> Value(std::string_view name) {
    return {store(), name};
  }
  template <typename T>
  BagState<T> Bag(std::string_view name) {
    return {store(), name};
  }
  template <typename Fn>
  CombiningState<Fn> Combining(std::string_view name, Fn fn) {
    return {store(), name, std::move(fn)};
  }

  // Calls the DoFn's OnTimer once the watermark has passed `time`, which must come before the
  // window expires. Replaces the timer of that tag.
  void SetTimer(std::string_view tag, Timestamp time) {
    store().SetTimer({std::string(tag), Timer::kEventTime, time, time});
  }
  // The same by the clock. It is dropped if its window expires first.
  void SetProcessingTimer(std::string_view tag, Duration delay) {
    store().SetTimer({std::string(tag), Timer::kProcessingTime, context_.processing_time() + delay,
                      context_.timestamp()});
  }
  void ClearTimer(std::string_view tag) {
    store().ClearTimer(tag, Timer::kEventTime);
    store().ClearTimer(tag, Timer::kProcessingTime);
  }

 private:
  exec::StateStore& store() { return context_.host().state(context_.step()); }

  const Context& context_;
};

}  // namespace joist
