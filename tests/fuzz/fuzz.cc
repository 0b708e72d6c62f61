#include "tests/fuzz/fuzz.h"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <stdexcept>

namespace joist::fuzz {

Target::Target(const std::string& name, void (*run)(std::string_view), Inputs (*seeds)())
    : name(name), run(run), seeds(seeds) {
  All()[name] = this;
}

std::map<std::string, const Target*>& Target::All() {
  static std::map<std::string, const Target*> all;
  return all;
}

Inputs Target::StartingInputs() const {
  Inputs inputs = seeds();
  const std::string findings = "tests/fuzz/findings/" + name;
  if (std::filesystem::exists(findings)) inputs.append_range(FilesIn(findings));
  return inputs;
}

void Require(bool holds, std::string_view promise, std::string_view evidence) {
  if (holds) return;
  throw std::logic_error("broken: " + std::string(promise) + "\n" +
                         std::string(evidence.substr(0, 2000)));
}

void RequireClear(const Error& error, std::string_view place) {
  const std::string text = error.message() + "\n" + error.details().at;
  Require(!error.message().empty() && text.size() < 50'000, "an error can be read", text);
  Require(text.contains(place), "an error names its place", text);
}

Inputs FilesIn(const std::string& folder, std::string_view part) {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path().filename().string().contains(part)) {
      paths.insert(entry.path());
    }
  }
  Require(!paths.empty(), "there are seeds", folder);
  Inputs contents;
  for (const auto& path : paths) {
    std::ifstream file(path, std::ios::binary);
    contents.emplace_back(std::istreambuf_iterator(file), std::istreambuf_iterator<char>());
  }
  return contents;
}

}  // namespace joist::fuzz
