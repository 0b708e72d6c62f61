#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace joist::storage {

// Owns a file descriptor. A negative one, which is how system calls fail, stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  // A new file in `folder` that has no name, and so is gone once closed, however that happens.
  static Descriptor Temporary(const std::string& folder);

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

  // Fills `buffer` from `offset` and returns the count, which is smaller only at the end of the
  // file. On failure returns nullopt and sets errno.
  std::optional<std::size_t> ReadAt(std::uint64_t offset, std::span<char> buffer) const;
  // Writes all of `bytes` at the file's position. On failure returns false and sets errno.
  bool Write(std::string_view bytes) const;

 private:
  int fd_ = -1;
};

}  // namespace joist::storage
