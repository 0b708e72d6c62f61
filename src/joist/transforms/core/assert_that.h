#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/transforms/core/par_do.h"

namespace joist {
namespace internal {

using Encodings = std::vector<std::string>;

// Calls `check` once, with all the elements, after the last has arrived.
void CheckAll(const PCollection<std::string>& encoded, std::function<void(const Encodings&)> check);
// Throws an Error that lists the differences.
void ExpectSameElements(Encodings actual, Encodings expected,
                        std::string (*describe)(std::string_view));

}  // namespace internal

// Adds a check of a collection's contents to its pipeline, for tests. When it does not hold, the
// job fails with an Error that says how. Elements are equal when they encode alike.
template <typename T>
class AssertThat {
 public:
  using Element = Owned<T>;
  static_assert(Codable<T>, "AssertThat needs elements that have a coder: see JOIST_SCHEMA");

  explicit AssertThat(PCollection<T> input) : input_(input) {}

  // These two narrow the check to some of the elements.
  [[nodiscard]] AssertThat InWindow(Window window) const {
    AssertThat narrowed = *this;
    narrowed.window_ = window;
    return narrowed;
  }
  [[nodiscard]] AssertThat InPanes(Pane::Timing timing) const {
    AssertThat narrowed = *this;
    narrowed.timing_ = timing;
    return narrowed;
  }

  void ContainsInAnyOrder(const std::vector<Element>& expected) const {
    internal::Encodings encodings;
    for (const Element& element : expected) encodings.push_back(Canonical(element));
    Check([encodings](const internal::Encodings& actual) {
      internal::ExpectSameElements(actual, encodings,
                                   [](std::string_view e) { return Describe(Decode<Element>(e)); });
    });
  }
  void IsEmpty() const { ContainsInAnyOrder({}); }
  void Satisfies(std::function<bool(const std::vector<Element>&)> holds) const {
    Check([holds = std::move(holds)](const internal::Encodings& actual) {
      std::vector<Element> elements;
      for (const std::string& encoded : actual) elements.push_back(Decode<Element>(encoded));
      if (!holds(elements)) throw Error("the check does not hold for " + Describe(elements));
    });
  }

 private:
  template <typename E>
  static std::string Canonical(const E& element) {
    ByteWriter out;
    out.is_key = true;
    Coder<E>::Encode(element, out);
    return std::string(out.view());
  }

  void Check(std::function<void(const internal::Encodings&)> check) const {
    const auto select = [window = window_, timing = timing_](
                            const T& element, Output<std::string>& out, Context& context) {
      if (window && *window != context.window()) return;
      if (!timing || *timing == context.pane().timing) out(Canonical(element));
    };
    const Pipeline::Scope scope(input_.pipeline(), "AssertThat");
    internal::CheckAll(input_ | ParDo(select).Named("Select"), std::move(check));
  }

  PCollection<T> input_;
  std::optional<Window> window_;
  std::optional<Pane::Timing> timing_;
};

}  // namespace joist
