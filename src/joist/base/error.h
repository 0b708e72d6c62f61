#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace joist {

// Whatever ends a job. Says what failed and, where known, where, why and what to do.
class Error : public std::exception {
 public:
  struct Details {
    std::string at;
    std::string cause;
    std::string element;
    std::string help;
  };

  explicit Error(std::string message, Details details = {});

  // The message, then one indented line for each detail.
  const char* what() const noexcept override { return text_.c_str(); }
  const std::string& message() const { return message_; }
  const Details& details() const { return details_; }

 private:
  std::string message_;
  Details details_;
  std::string text_;
};

// Wrong usage or settings. Never retried; the exit status is 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The job was asked to stop. Never retried; the exit status is 130.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

// The error for a failed system call: "cannot ACTION PATH", with the reason for `errno_value`.
Error SystemError(std::string_view action, std::string_view path, int errno_value);

}  // namespace joist
