#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/exec/do_fn_traits.h"
#include "joist/exec/operator.h"

namespace joist::exec {

// Calls a copy of a DoFn on elements of type In, with the DoFn inlined in the loop.
template <typename Fn, typename In>
class ParDoOperator final : public Operator {
 public:
  static std::unique_ptr<Operator> Make(const Step& step, Host& host) {
    return std::unique_ptr<Operator>(
        new ParDoOperator(step, host, std::make_index_sequence<std::tuple_size_v<Outputs>>()));
  }

 private:
  using Traits = DoFnTraits<Fn>;
  using Outputs = Traits::Outputs;
  struct Nothing {};

  template <std::size_t... kIndex>
  ParDoOperator(const Step& step, Host& host, std::index_sequence<kIndex...>)
      : Operator(step, host),
        outputs_(output(kIndex)...),
        state_(context()),
        fn_(*static_cast<const Fn*>(step.fn.get())) {}

  void OnPhase(Phase phase) override {
    if constexpr (requires { &Fn::Setup; }) {
      if (phase == Phase::kSetup) Call<&Fn::Setup>();
    }
    if constexpr (requires { &Fn::StartBundle; }) {
      if (phase == Phase::kStartBundle) Call<&Fn::StartBundle>();
    }
    if constexpr (requires { &Fn::FinishBundle; }) {
      if (phase == Phase::kFinishBundle) Call<&Fn::FinishBundle>();
    }
    if constexpr (requires { &Fn::AfterCommit; }) {
      if (phase == Phase::kFinishBundle) context().host().AfterCommit(fn_.AfterCommit());
    }
    if constexpr (requires { &Fn::Teardown; }) {
      if (phase == Phase::kTeardown) Call<&Fn::Teardown>();
    }
  }

  void Process(const Delivery& delivery, std::size_t end) override {
    In* items = Batch<In>::ItemsOf(delivery.batch);
    for (std::size_t i = cursor_; i < end; cursor_ = ++i) {
      context().ThrowIfCancelled();
      if constexpr (Traits::kStateful) SelectState(delivery.batch);
      if constexpr (Traits::kSplittable) {
        ProcessRestriction(delivery.batch, items[i]);
      } else {
        ProcessElement(items[i], delivery.movable);
      }
    }
    SetLasting({});
  }

  void ProcessElement(In& element, bool movable) {
    Nothing nothing;
    if constexpr (!std::is_same_v<typename Traits::ElementParam, In&&>) {
      if constexpr (StringLike<In>) SetLasting(element);
      CallProcess(std::as_const(element), nothing);
    } else if (movable) {
      if constexpr (std::is_same_v<In, std::string_view>) SetLasting(element);
      CallProcess(std::move(element), nothing);
    } else if constexpr (std::is_copy_constructible_v<In>) {
      CallProcess(In(element), nothing);
    } else {
      ThrowNotCopyable();
    }
  }

  void ProcessRestriction(const AnyBatch& batch, const In& item) {
    SharedRange* const shared = step().offsets ? context().host().shared_range(step()) : nullptr;
    if (shared != nullptr) shared->Begin(batch, cursor_, context().meta());
    Tracker<typename In::Value> tracker(item.value, shared);
    CallProcess(item.key, tracker);
    if constexpr (std::is_same_v<typename In::Value, OffsetRange>) {
      if (shared != nullptr) KeepWithin(shared->End(), item.value, tracker.rest());
    }
    if (!tracker.rest()) return;
    ByteWriter encoded;
    Coder<In>::Encode({item.key, *tracker.rest()}, encoded);
    context().host().Defer(step(), {std::string(encoded.view()), context().meta(), tracker.delay(),
                                    tracker.watermark()});
  }

  void OnTimer(std::string_view encoded_key, const Timer& timer) override {
    if constexpr (requires { &Fn::OnTimer; }) {
      if (timer.domain != Timer::kWindowExpiration) CallForKey<&Fn::OnTimer>(encoded_key, timer);
    }
    if constexpr (requires { &Fn::OnWindowExpiration; }) {
      if (timer.domain == Timer::kWindowExpiration) {
        CallForKey<&Fn::OnWindowExpiration>(encoded_key, timer);
      }
    }
  }

  void SetLasting(std::string_view bytes) {
    std::apply([&]<typename... Out>(
                   Out&... out) { ((Out::kHoldsViews ? out.SetLasting(bytes) : void()), ...); },
               outputs_);
  }

  template <typename Element, typename Extra>
  void CallProcess(Element&& element, Extra& extra) {
    Inject(typename Traits::Injected(), extra, [&](auto&... arguments) {
      if constexpr (requires { &Fn::Process; }) {
        fn_.Process(std::forward<Element>(element), arguments...);
      } else {
        fn_(std::forward<Element>(element), arguments...);
      }
    });
  }

  template <auto kFunction>
  void Call() {
    Nothing nothing;
    Inject(decltype(ParamsOf(kFunction))(), nothing,
           [&](auto&... arguments) { Invoke<kFunction>(arguments...); });
  }

  template <auto kFunction>
  void CallForKey(std::string_view encoded_key, const Timer& timer) {
    const auto key = Decode<Owned<typename In::Key>>(encoded_key);
    Inject(typename DoFnTraits<Fn, decltype(ParamsOf(kFunction))>::Injected(), timer,
           [&](auto&... arguments) { Invoke<kFunction>(key, arguments...); });
  }

  template <auto kFunction>
  void Invoke(auto&... arguments) {
    if constexpr (std::is_member_pointer_v<decltype(kFunction)>) {
      (fn_.*kFunction)(arguments...);
    } else {
      kFunction(arguments...);
    }
  }

  // Calls `call` with an argument for each parameter. `extra` is the call's tracker or timer.
  template <typename... Params>
  void Inject(Types<Params...>, [[maybe_unused]] auto& extra, const auto& call) {
    [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      call(Argument<Params, CountRole<Params...>(kRoleOf<Params>, kIndex)>(extra)...);
    }(std::index_sequence_for<Params...>());
  }

  template <typename Param, std::size_t kNth>
  auto& Argument([[maybe_unused]] auto& extra) {
    if constexpr (kRoleOf<Param> == Role::kOutput) {
      return std::get<kNth>(outputs_);
    } else if constexpr (kRoleOf<Param> == Role::kContext) {
      return context();
    } else if constexpr (kRoleOf<Param> == Role::kState) {
      return state_;
    } else if constexpr (kRoleOf<Param> == Role::kSideInput) {
      using Side = std::tuple_element_t<kNth, typename Traits::SideInputs>;
      return *static_cast<const Side*>(side_input(kNth));
    } else {
      return extra;
    }
  }

  Outputs outputs_;
  State state_;
  Fn fn_;  // Last, so that it is destroyed while all that it was given still lives.
};

}  // namespace joist::exec
