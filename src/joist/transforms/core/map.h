#pragma once

// Transforms that handle one element at a time. Their functions take the element, then any side
// inputs, then a Context& if they want one.

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/transforms/core/par_do.h"

namespace joist {

// An element that a function threw on, and what it said.
template <typename T>
struct Failure {
  bool operator==(const Failure&) const = default;

  T element{};
  std::string error;
};

template <Storable T>
struct Coder<Failure<T>> {
  static void Encode(const Failure<T>& failure, ByteWriter& out) {
    Coder<T>::Encode(failure.element, out);
    out.Sized(failure.error);
  }
  static void Decode(ByteReader& in, Failure<T>& failure) {
    Coder<T>::Decode(in, failure.element);
    failure.error = in.Sized();
  }
};

template <typename T>
std::size_t HeapBytes(const Failure<T>& failure) {
  return HeapBytes(failure.element) + failure.error.size();
}

namespace internal {

template <typename F, typename... Args>
decltype(auto) CallWithContext(F& f, Context& context, Args&&... args) {
  if constexpr (std::is_member_pointer_v<F>) {
    return std::invoke(f, std::forward<Args>(args)...);
  } else if constexpr (std::is_invocable_v<F&, Args...>) {
    return f(std::forward<Args>(args)...);
  } else {
    static_assert(std::is_invocable_v<F&, Args..., Context&>,
                  "the function cannot take this collection's element and the side inputs");
    return f(std::forward<Args>(args)..., context);
  }
}

template <typename F, typename... Args>
concept Callable = std::is_invocable_v<F&, Args...> || std::is_invocable_v<F&, Args..., Context&>;

// A function that takes only an rvalue is given one.
template <typename F, typename In, typename... Sides>
using ElementFor = std::conditional_t<Callable<F, const In&, const Sides&...>, const In&, In&&>;

template <typename F, typename In, typename... Sides>
using ResultOf = std::decay_t<decltype(CallWithContext(std::declval<F&>(), std::declval<Context&>(),
                                                       std::declval<ElementFor<F, In, Sides...>>(),
                                                       std::declval<const Sides&>()...))>;

// A new Row collection whose elements are the input's keeps its schema.
template <typename Out, typename In>
PCollection<Out> KeepSchema(PCollection<Out> output, const PCollection<In>& input) {
  return output.WithSchema(input.collection()->schema);
}

}  // namespace internal

// One output for each element. If `f` returns nothing, so does the transform.
template <typename F, typename... Sides>
auto Map(F f, View<Sides>... sides) {
  return Composite("Map", [f = std::move(f), sides...]<typename In>(const PCollection<In>& input) {
    using Element = internal::ElementFor<F, In, Sides...>;
    using Out = internal::ResultOf<F, In, Sides...>;
    if constexpr (std::is_void_v<Out>) {
      auto fn = [f = f](Element element, const Sides&... side, Context& context) mutable {
        internal::CallWithContext(f, context, std::forward<Element>(element), side...);
      };
      internal::ApplyDoFn(input, fn, sides...);
    } else {
      auto fn = [f = f](Element element, const Sides&... side, Output<Out>& out,
                        Context& context) mutable {
        out(internal::CallWithContext(f, context, std::forward<Element>(element), side...));
      };
      return internal::ApplyDoFn(input, fn, sides...);
    }
  });
}

// Map with an error output: gives the results, and the elements on which `f` threw.
template <typename F, typename... Sides>
auto MapWithErrors(F f, View<Sides>... sides) {
  return Composite("Map", [f = std::move(f), sides...]<typename In>(const PCollection<In>& input) {
    using Out = Owned<internal::ResultOf<F, In, Sides...>>;
    auto fn = [f = f](const In& element, const Sides&... side, Output<Out>& out,
                      Output<Failure<Owned<In>>>& failures, Context& context) mutable {
      try {
        out.Slot() = ToOwned(internal::CallWithContext(f, context, element, side...));
      } catch (const Cancelled&) {
        throw;
      } catch (const std::exception& error) {
        return failures({ToOwned(element), error.what()});
      }
      out.Commit();
    };
    return internal::ApplyDoFn(input, fn, sides...);
  });
}

// Any number of outputs for each element: `f` returns a container, or takes an Output<T>&.
template <typename F, typename... Sides>
auto FlatMap(F f, View<Sides>... sides) {
  return Composite("FlatMap", [f = std::move(f), sides...]<typename In>(const PCollection<In>& in) {
    if constexpr (internal::Callable<F, const In&, const Sides&...>) {
      using Items = internal::ResultOf<F, In, Sides...>;
      using Out = std::decay_t<decltype(*std::as_const(std::declval<Items&>()).begin())>;
      auto fn = [f = f](const In& element, const Sides&... side, Output<Out>& out,
                        Context& context) mutable {
        auto&& items = internal::CallWithContext(f, context, element, side...);
        for (const auto& item : items) out(item);
      };
      return internal::ApplyDoFn(in, fn, sides...);
    } else {
      return internal::ApplyDoFn(in, f, sides...);
    }
  });
}

// The elements for which `f` is true.
template <typename F, typename... Sides>
auto Filter(F f, View<Sides>... sides) {
  return Composite("Filter", [f = std::move(f), sides...]<typename In>(const PCollection<In>& in) {
    auto fn = [f = f](In&& element, const Sides&... side, Output<In>& out,
                      Context& context) mutable {
      if (!internal::CallWithContext(f, context, std::as_const(element), side...)) return;
      std::swap(out.Slot(), element);  // Both sides keep buffers to reuse.
      out.Commit();
    };
    return internal::KeepSchema(internal::ApplyDoFn(in, fn, sides...), in);
  });
}

// Keys each element by `f`.
template <typename F>
auto WithKeys(F f) {
  return Composite("WithKeys", [f = std::move(f)]<typename In>(const PCollection<In>& input) {
    using Key = Owned<internal::ResultOf<F, In>>;
    auto fn = [f = f](In&& element, Output<KV<Key, In>>& out, Context& context) mutable {
      out.Slot().key = internal::CallWithContext(f, context, std::as_const(element));
      std::swap(out.Slot().value, element);
      out.Commit();
    };
    return internal::KeepSchema(internal::ApplyDoFn(input, fn), input);
  });
}

inline auto Keys() {
  return Composite("Keys", []<typename K, typename V>(const PCollection<KV<K, V>>& input) {
    return internal::ApplyDoFn(input, [](const KV<K, V>& kv, Output<K>& out) { out(kv.key); });
  });
}

inline auto Values() {
  return Composite("Values", []<typename K, typename V>(const PCollection<KV<K, V>>& input) {
    auto fn = [](KV<K, V>&& kv, Output<V>& out) { out(std::move(kv.value)); };
    return internal::KeepSchema(internal::ApplyDoFn(input, fn), input);
  });
}

// Splits a collection into `count`, by the index that `f` gives each element.
template <typename F>
auto Partition(std::size_t count, F f) {
  return Composite("Partition", [count, f = std::move(f)]<typename In>(const PCollection<In>& in) {
    const auto indexed = in | WithKeys([count, f = f](const In& element) mutable {
                                const auto index = static_cast<std::size_t>(f(element));
                                if (index < count) return index;
                                throw Error("its partition is not below " + std::to_string(count));
                              }).Named("Choose");
    std::vector<PCollection<In>> parts;
    for (std::size_t part = 0; part < count; ++part) {
      const auto pick = [part](const KV<std::size_t, In>& kv, Output<In>& out) {
        if (kv.key == part) out(kv.value);
      };
      parts.push_back(internal::KeepSchema(indexed | ParDo(pick).Named(std::to_string(part)), in));
    }
    return parts;
  });
}

}  // namespace joist
