// Runs each fuzz target without libFuzzer: on its seeds, its findings and seeded damage to them.

#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/fuzz.h"

namespace joist::fuzz {
namespace {

constexpr int kMutations = 400;

std::string Mutated(const Inputs& inputs, std::mt19937& random) {
  const auto below = [&](std::size_t count) { return random() % count; };
  std::string input = inputs[below(inputs.size())];
  for (std::size_t changes = 1 + below(3); changes > 0 && !input.empty(); --changes) {
    const std::size_t at = below(input.size());
    const std::size_t kind = below(8);
    if (kind < 2) input[at] = static_cast<char>(input[at] ^ 1 << below(8));
    if (kind == 2) input[at] = static_cast<char>(random());
    if (kind == 3) input[at] = "\0\1\x7F\x80\xFF"[below(5)];
    if (kind == 4) input.erase(at, 1 + below(8));
    if (kind == 5) input.resize(at);
    if (kind > 5) {
      const std::string& other = inputs[below(inputs.size())];
      const std::size_t from = below(other.size() + 1);
      input.insert(at, other, from, 1 + below(24));
    }
  }
  return input;
}

TEST(FuzzTest, EveryTargetHasItsProgram) {
  std::string names;
  for (const auto& [name, target] : Target::All()) names += (names.empty() ? "" : " ") + name;
  EXPECT_EQ(names, JOIST_FUZZERS);
}

TEST(FuzzTest, EveryTargetTakesItsSeedsItsFindingsAndDamageToThem) {
  for (const auto& [name, target] : Target::All()) {
    Inputs inputs = target->StartingInputs();
    Inputs seeds = target->seeds();
    std::erase_if(seeds, [](const std::string& seed) { return seed.size() > 8192; });
    std::mt19937 random(std::hash<std::string>()(name));
    for (int i = 0; i < kMutations; ++i) inputs.push_back(Mutated(seeds, random));
    for (const std::string& input : inputs) {
      ASSERT_NO_THROW(target->run(input)) << name << " on " << testing::PrintToString(input);
    }
  }
}

}  // namespace
}  // namespace joist::fuzz
