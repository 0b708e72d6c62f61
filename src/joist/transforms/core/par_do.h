#pragma once

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/exec/par_do_operator.h"
#include "joist/model/metrics.h"
#include "joist/model/pipeline.h"
#include "joist/transforms/core/side_input.h"

namespace joist {
namespace internal {

template <typename... Outs>
auto AddStepWithOutputs(Pipeline& pipeline, Step step,
                        std::type_identity<std::tuple<Output<Outs>...>>) {
  [[maybe_unused]] const Step& added =
      pipeline.AddStep(std::move(step), {ElementType::Of<Outs>()...});
  if constexpr (sizeof...(Outs) == 1) {
    return PCollection<Outs...>(added.outputs[0]);
  } else if constexpr (sizeof...(Outs) > 1) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::tuple<PCollection<Outs>...>(added.outputs[kIndex]...);
    }(std::index_sequence_for<Outs...>());
  }
}

template <typename In, typename Fn>
auto AddParDo(const PCollection<In>& input, const Fn& fn,
              const std::vector<SideInput>& sides = {}) {
  using Traits = exec::DoFnTraits<Fn>;
  Step step{.kind = Traits::kSplittable ? Step::kSplittableParDo
                    : Traits::kStateful ? Step::kStatefulParDo
                                        : Step::kParDo,
            .inputs = {input.collection()},
            .side_inputs = sides,
            .fn = std::shared_ptr<const void>(new Fn(fn)),
            .make_operator = &exec::ParDoOperator<Fn, In>::Make};
  if constexpr (Traits::kSplittable && requires { Fn::kUnbounded; }) {
    step.unbounded = Fn::kUnbounded;
  }
  if constexpr (Traits::kSplittable) step.offsets = std::is_same_v<typename In::Value, OffsetRange>;
  step.expires = requires { &Fn::OnWindowExpiration; };
  step.finalizes = requires { &Fn::AfterCommit; };
  return AddStepWithOutputs(input.pipeline(), std::move(step),
                            std::type_identity<typename Traits::Outputs>());
}

// Pairs each element with the pieces of its restriction.
template <typename Fn, typename In, typename Restriction>
struct SplitFn {
  void Process(const In& element, Output<KV<In, Restriction>>& out, Context& context) {
    const Restriction whole = fn.InitialRestriction(element);
    if constexpr (requires { fn.SplitRestriction(element, whole, context); }) {
      for (const auto& piece : fn.SplitRestriction(element, whole, context)) out({element, piece});
    } else if constexpr (requires { &Fn::SplitRestriction; }) {
      for (const auto& piece : fn.SplitRestriction(element, whole)) out({element, piece});
    } else {
      out({element, whole});
    }
  }

  Fn fn;
};

// Applies a DoFn within the current scope.
template <typename In, typename Fn, typename... Sides>
auto ApplyDoFn(const PCollection<In>& input, const Fn& fn, const View<Sides>&... sides) {
  using Traits = exec::DoFnTraits<Fn>;
  static_assert(std::is_convertible_v<In&&, typename Traits::ElementParam>,
                "the first parameter must be the collection's element: const T&, T or T&&");
  static_assert(std::is_same_v<typename Traits::SideInputs, std::tuple<Sides...>>,
                "after the element, each parameter must be an Output<T>&, Context&, State&, "
                "Tracker<R>&, or the next side input");
  static_assert(!Traits::kStateful || (kIsA<In, KV> && Codable<In> && !Traits::kSplittable),
                "a stateful DoFn takes KV elements that have a coder, and is not splittable");
  static_assert(
      Traits::kStateful || !requires { &Fn::OnTimer; },
      "a DoFn with OnTimer must take a State& in Process");
  if constexpr (Traits::kSplittable) {
    using Restriction = std::tuple_element_t<0, typename Traits::Trackers>::Type;
    static_assert(Codable<In> && Storable<Restriction>,
                  "a splittable DoFn's element and restriction need coders: see JOIST_SCHEMA");
    const auto pieces = input | Composite("Split", [&](const PCollection<In>& whole) {
                          return AddParDo(whole, SplitFn<Fn, In, Restriction>{fn});
                        });
    return AddParDo(pieces, fn, {sides.side...});
  } else {
    return AddParDo(input, fn, {sides.side...});
  }
}

}  // namespace internal

// Calls a DoFn on each element. A DoFn is a function, or a class with a function Process; it is
// copied for each thread. Process takes the element, then any of these, in any order:
//
//   Output<T>&    one for each output. The result is a PCollection, or a tuple of them.
//   Context&      the element's window, cancellation and more
//   State&        makes the DoFn stateful
//   Tracker<R>&   makes it splittable
//   const V&      the next of `sides`
//
// The element is a const T&, or a T&& that may be moved from. A class may also have Setup,
// StartBundle, FinishBundle and Teardown, and if stateful OnTimer and OnWindowExpiration, which
// take the key first. Their parameters are filled in the same way. A copy that has thrown is
// destroyed without Teardown. AfterCommit() is called as each bundle ends, and returns a function
// for the runner to call once that bundle's output is safe, such as to acknowledge messages.
template <typename Fn, typename... Sides>
auto ParDo(Fn fn, View<Sides>... sides) {
  return Composite("ParDo", [fn = std::move(fn), sides...]<typename In>(const PCollection<In>& in) {
    return internal::ApplyDoFn(in, fn, sides...);
  });
}

}  // namespace joist
