#pragma once

// Fuzz targets: each gives any bytes to one of Joist's own parsers, which must take them or say
// clearly why not. `./dev fuzz` runs them under libFuzzer, and replay_test.cc in every test run.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/error.h"

namespace joist::fuzz {

using Inputs = std::vector<std::string>;

// Defining one registers it. CMakeLists.txt must list its name.
struct Target {
  Target(const std::string& name, void (*run)(std::string_view input), Inputs (*seeds)());

  static std::map<std::string, const Target*>& All();

  // Its seeds, and all in tests/fuzz/findings/NAME: the inputs that once broke it.
  Inputs StartingInputs() const;

  std::string name;
  // Any exception that leaves it is a finding.
  void (*run)(std::string_view input);
  Inputs (*seeds)();
};

// Throws std::logic_error, which no parser does, unless the promise holds.
void Require(bool holds, std::string_view promise, std::string_view evidence = {});

// Requires a message that says something, is not too long to read, and names `place`.
void RequireClear(const Error& error, std::string_view place = {});

// The contents of the files directly in `folder` whose names hold `part`, in the order of names.
Inputs FilesIn(const std::string& folder, std::string_view part = {});

}  // namespace joist::fuzz
