#pragma once

// Combining folds many values into one. It is lifted: each thread combines what it can before the
// shuffle. A CombineFn is a class with these const functions, and an accumulator that has a coder:
//
//   Acc CreateAccumulator();
//   void AddInput(Acc&, const Input&);
//   void MergeAccumulators(Acc&, const Acc&);
//   Result ExtractOutput(Acc);
//
// The order of inputs and of merges must not matter. A function that makes one value of two, such
// as std::multiplies(), serves too.

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/exec/combine_operator.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/core/map.h"

namespace joist {
namespace internal {

template <typename T, typename F>
struct ReduceFn {
  using Accumulator = std::optional<T>;
  static constexpr bool kNeedsInput = true;

  Accumulator CreateAccumulator() const { return {}; }
  void AddInput(Accumulator& so_far, const auto& value) const {
    so_far = so_far ? T(f(*so_far, ToOwned(value))) : ToOwned(value);
  }
  void MergeAccumulators(Accumulator& so_far, const Accumulator& other) const {
    if (other) AddInput(so_far, *other);
  }
  T ExtractOutput(Accumulator so_far) const { return *std::move(so_far); }

  F f;
};

// The CombineFn for inputs of type T. One that serves many types makes it with For<T>().
template <typename T, typename Fn>
auto CombineFnFor(const Fn& fn) {
  if constexpr (requires { fn.CreateAccumulator(); }) {
    return fn;
  } else if constexpr (requires { fn.template For<T>(); }) {
    return fn.template For<T>();
  } else {
    static_assert(std::is_invocable_r_v<T, const Fn&, const T&, const T&>,
                  "a combiner is a CombineFn, or a function from two values to one");
    return ReduceFn<T, Fn>{fn};
  }
}

// Whether it has no result for no input.
template <typename Fn>
concept NeedsInput = Fn::kNeedsInput;

// How a combiner finds the key and the value in an element.
struct ByKey {
  static const auto& Key(const auto& kv) { return kv.key; }
  static const auto& Value(const auto& kv) { return kv.value; }
};
struct ByElement {
  static const auto& Key(const auto& element) { return element; }
  static const auto& Value(const auto& element) { return element; }
};
struct AllTogether {
  static bool Key(const auto&) { return false; }
  static const auto& Value(const auto& element) { return element; }
};

template <typename Split, typename In, typename Fn>
auto Precombine(const PCollection<In>& input, const Fn& fn) {
  using Op = exec::CombineOperator<Fn, In, Split>;
  static_assert(Codable<typename Op::Key>, "the keys need a coder: see JOIST_SCHEMA");
  static_assert(Storable<typename Op::Accumulator>, "the accumulator needs a coder");
  const Pipeline::Scope scope(input.pipeline(), "Precombine");
  const Step& step = input.pipeline().AddStep({.inputs = {input.collection()},
                                               .fn = std::shared_ptr<const void>(new Fn(fn)),
                                               .make_operator = &Op::Make,
                                               .holds_table = true},
                                              {ElementType::Of<typename Op::Out>()});
  return PCollection<typename Op::Out>(step.outputs[0]);
}

template <typename K, typename Acc, typename Fn>
auto MergeAccumulators(const PCollection<KV<K, Acc>>& partial, const Fn& fn) {
  using Result = decltype(fn.ExtractOutput(std::declval<Acc>()));
  const auto merge = [fn](const KV<K, Iterable<Acc>>& group, Output<KV<K, Result>>& out) {
    if (NeedsInput<Fn> && group.value.empty()) return;
    Acc total = fn.CreateAccumulator();
    for (const Acc& part : group.value) fn.MergeAccumulators(total, part);
    out.Slot().key = group.key;
    out.Slot().value = fn.ExtractOutput(std::move(total));
    out.Commit();
  };
  return partial | GroupByKey() | ParDo(merge).Named("Merge");
}

}  // namespace internal

// KV<key, result> for each key in each window.
template <typename Fn>
auto CombinePerKey(Fn fn) {
  return Composite("CombinePerKey", [fn = std::move(fn)]<typename T>(const PCollection<T>& input) {
    static_assert(kIsA<T, KV>, "combining per key needs KV elements: see WithKeys");
    const auto bound = internal::CombineFnFor<Owned<typename T::Value>>(fn);
    return internal::MergeAccumulators(internal::Precombine<internal::ByKey>(input, bound), bound);
  });
}

// One result for each window that has elements. An empty bounded collection in the global window
// gives the result for no input, such as a count of 0, if the combiner has one.
template <typename Fn>
auto CombineGlobally(Fn fn) {
  return Composite("CombineGlobally", [fn = std::move(fn)]<typename T>(const PCollection<T>& in) {
    const auto bound = internal::CombineFnFor<Owned<T>>(fn);
    auto partial = internal::Precombine<internal::AllTogether>(in, bound);
    if (!internal::NeedsInput<std::decay_t<decltype(bound)>> && in.bounded() &&
        in.windowing().fn.is_global()) {
      using Partial = decltype(partial)::Element;
      const auto identity = in.pipeline() | Create({Partial{false, bound.CreateAccumulator()}});
      identity.collection()->windowing = in.windowing();
      partial = std::vector{partial, identity} | Flatten();
    }
    return internal::MergeAccumulators(partial, bound) | Values();
  });
}

}  // namespace joist
