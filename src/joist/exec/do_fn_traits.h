#pragma once

// Reads a DoFn's outputs and needs from the parameters of its functions.

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/exec/context.h"
#include "joist/exec/output.h"
#include "joist/exec/state.h"
#include "joist/exec/tracker.h"

namespace joist::exec {

template <typename... Ts>
struct Types {};

template <typename R, typename... Params>
Types<Params...> ParamsOf(R (*)(Params...));
template <typename R, typename C, typename... Params>
Types<Params...> ParamsOf(R (C::*)(Params...));
template <typename R, typename C, typename... Params>
Types<Params...> ParamsOf(R (C::*)(Params...) const);

// A DoFn is a class with Process, a lambda or a function.
template <typename Fn>
auto ProcessParams() {
  if constexpr (requires { &Fn::Process; }) {
    return decltype(ParamsOf(&Fn::Process))();
  } else if constexpr (requires { &Fn::operator(); }) {
    return decltype(ParamsOf(&Fn::operator()))();
  } else {
    static_assert(std::is_pointer_v<Fn>,
                  "a DoFn needs one Process function or call operator, with no auto parameter");
    return decltype(ParamsOf(Fn()))();
  }
}

enum class Role { kOutput, kContext, kState, kTracker, kTimer, kSideInput };

template <typename Param, typename T = std::remove_cvref_t<Param>>
inline constexpr Role kRoleOf = kIsA<T, Output>              ? Role::kOutput
                                : std::is_same_v<T, Context> ? Role::kContext
                                : std::is_same_v<T, State>   ? Role::kState
                                : std::is_same_v<T, Timer>   ? Role::kTimer
                                : kIsA<T, Tracker>           ? Role::kTracker
                                                             : Role::kSideInput;

// How many of the first `count` parameters have this role.
template <typename... Params>
constexpr std::size_t CountRole(Role role, std::size_t count = sizeof...(Params)) {
  const std::array<Role, sizeof...(Params)> roles = {kRoleOf<Params>...};
  std::size_t found = 0;
  for (std::size_t i = 0; i < count; ++i) found += roles[i] == role ? 1 : 0;
  return found;
}

template <Role kRole, typename... Params>
using WithRole = decltype(std::tuple_cat(
    std::declval<std::conditional_t<kRoleOf<Params> == kRole,
                                    std::tuple<std::remove_cvref_t<Params>>, std::tuple<>>>()...));

template <typename Fn, typename = decltype(ProcessParams<Fn>())>
struct DoFnTraits;

template <typename Fn, typename First, typename... Rest>
struct DoFnTraits<Fn, Types<First, Rest...>> {
  using ElementParam = First;
  using Injected = Types<Rest...>;
  using Outputs = WithRole<Role::kOutput, Rest...>;
  using SideInputs = WithRole<Role::kSideInput, Rest...>;
  using Trackers = WithRole<Role::kTracker, Rest...>;

  static constexpr bool kStateful = CountRole<Rest...>(Role::kState) > 0;
  static constexpr bool kSplittable = CountRole<Rest...>(Role::kTracker) > 0;
};

}  // namespace joist::exec
