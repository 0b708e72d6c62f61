#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "joist/base/error.h"

namespace joist {

// A fault in one value of a nested configuration. Whoever read that configuration from a file can
// turn the path into a line and a column.
class SettingError : public UsageError {
 public:
  // Keys and list indexes, from the outside in.
  using Path = std::vector<std::string>;
  // The part of the value that is at fault: all of it, the key before it, or a byte of its text.
  struct Part {
    bool key;
    std::optional<std::size_t> byte;
  };

  SettingError(Path path, std::string message, Details details = {}, Part part = {})
      : UsageError(std::move(message), std::move(details)), path_(std::move(path)), part_(part) {}

  const Path& path() const { return path_; }
  Part part() const { return part_; }

 private:
  Path path_;
  Part part_;
};

}  // namespace joist
