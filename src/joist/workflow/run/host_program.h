#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace joist::workflow {

// What a command that runs on the host draws on, as far as its text shows. An image's id says all
// of this for a container.
struct HostProgram {
  // The program, the scripts that it names, the programs that a shell script names, and the
  // modules that Python code imports from beside it, from the working folder or from $PYTHONPATH.
  std::set<std::string> code;
  // Other words in the command that may be paths.
  std::set<std::string> paths;
  // The inherited variables that any of these mention, and those that change how programs behave.
  std::map<std::string, std::string> variables;
};

// Inspects each command once, for all the tasks that share it, and again when any of its code has
// changed. Thread-safe.
class HostPrograms {
 public:
  using Environment = std::map<std::string, std::string>;

  // `command` still has its placeholders, except in the program's name.
  HostProgram Inspect(const std::vector<std::string>& command, const Environment& environment);

 private:
  struct Known {
    HostProgram program;
    std::vector<std::filesystem::file_time_type> times;  // Of its code.
  };

  std::mutex mutex_;
  std::map<std::pair<std::vector<std::string>, Environment>, Known> known_;
};

}  // namespace joist::workflow
