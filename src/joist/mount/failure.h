#pragma once

#include <exception>
#include <string>
#include <utility>

namespace joist::mount {

// Ends an operation with an errno. One with a `cause` is also logged.
class Failure : public std::exception {
 public:
  explicit Failure(int code, std::string cause = {}) : code_(code), cause_(std::move(cause)) {}

  int code() const { return code_; }
  const char* what() const noexcept override { return cause_.c_str(); }

 private:
  int code_;
  std::string cause_;
};

// The errno that a program gets for an exception.
int ErrnoOf(const std::exception& error);

}  // namespace joist::mount
