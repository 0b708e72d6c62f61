#include "joist/transforms/core/assert_that.h"

#include <algorithm>
#include <iterator>

#include "joist/transforms/core/create.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/core/window_into.h"

namespace joist::internal {
namespace {

// The one with no value makes the check run for an empty collection too.
using Item = KV<bool, std::optional<std::string>>;

struct CheckFn {
  static void Process(const Item& item, State& state) {
    if (item.value) state.Bag<std::string>("all").Add(*item.value);
  }
  void OnWindowExpiration(bool, State& state) const { check(state.Bag<std::string>("all").Read()); }

  std::function<void(const Encodings&)> check;
};

std::string ListDifference(const Encodings& these, const Encodings& without,
                           std::string (*describe)(std::string_view)) {
  constexpr std::size_t kMostListed = 10;
  Encodings difference;
  std::ranges::set_difference(these, without, std::back_inserter(difference));
  std::string text;
  for (std::size_t i = 0; i < std::min(difference.size(), kMostListed); ++i) {
    text += (i == 0 ? "" : ", ") + describe(difference[i]);
  }
  if (difference.size() > kMostListed) {
    text += " and " + std::to_string(difference.size() - kMostListed) + " more";
  }
  return text.empty() ? "nothing" : text;
}

}  // namespace

void CheckAll(const PCollection<std::string>& encoded,
              std::function<void(const Encodings&)> check) {
  const auto items = encoded | WindowInto(GlobalWindows()) |
                     Map([](const std::string& element) { return Item{false, element}; });
  std::vector{items, encoded.pipeline() | Create({Item()})} | Flatten() |
      ParDo(CheckFn{std::move(check)}).Named("Check");
}

void ExpectSameElements(Encodings actual, Encodings expected,
                        std::string (*describe)(std::string_view)) {
  std::ranges::sort(actual);
  std::ranges::sort(expected);
  if (actual == expected) return;
  throw Error("missing: " + ListDifference(expected, actual, describe) +
              "; unexpected: " + ListDifference(actual, expected, describe));
}

}  // namespace joist::internal
