#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "joist/base/rejection.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// Gives bytes in order.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills some of `buffer` and returns the count: zero at the end, and a rejection where the rest
  // is cut off or damaged.
  virtual OrRejection<std::size_t> Read(std::span<char> buffer) = 0;
};

// A window that slides over a file's contents, decompressed if they are gzip or zstd.
class Input {
 public:
  // This many bytes past the window may be read, for SIMD parsers.
  static constexpr std::size_t kPadding = 64;

  // `is_plain` may tell from the first bytes that a file only looks compressed.
  explicit Input(const std::string& path, bool (*is_plain)(std::string_view head) = nullptr);
  explicit Input(std::unique_ptr<ByteSource> source);

  // Valid until the next call of a method that reads.
  std::string_view window() const { return {buffer_.get() + begin_, end_ - begin_}; }
  void Consume(std::size_t count) { begin_ += count; }
  // Where the window begins in the contents.
  std::uint64_t offset() const { return buffer_offset_ + begin_; }

  // Widens the window. False at the end.
  bool Fill();
  // Widens the window to `count` bytes, if there are so many. Memory grows only as bytes arrive,
  // so a damaged length cannot claim much.
  bool Ensure(std::size_t count) {
    while (end_ - begin_ < count) {
      if (!Fill()) return false;
    }
    return true;
  }

  // Why the contents ended early. Given once.
  std::optional<Rejection> TakeDamage();

  // The file whose own bytes these are, as Seek needs. Null when they are decoded.
  const storage::InputFile* file() const { return file_.get(); }
  void Seek(std::uint64_t offset);

 private:
  void MakeRoom();

  std::shared_ptr<storage::InputFile> file_;
  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t buffer_offset_ = 0;
  bool ended_ = false;
  std::optional<Rejection> damage_;
};

}  // namespace joist::formats
