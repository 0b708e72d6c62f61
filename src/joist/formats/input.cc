#include "joist/formats/input.h"

#include <array>
#include <cstring>
#include <utility>

#include "joist/base/units.h"
#include "joist/formats/compression.h"

namespace joist::formats {
namespace {

// Small enough to stay in a core's cache between the read and the parse.
constexpr std::size_t kReadBytes = 128 * kKiB;

class FileSource final : public ByteSource {
 public:
  FileSource(std::shared_ptr<storage::InputFile> file, std::uint64_t offset)
      : file_(std::move(file)), offset_(offset) {}

  OrRejection<std::size_t> Read(std::span<char> buffer) override {
    const std::size_t count = file_->ReadAt(offset_, buffer);
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<storage::InputFile> file_;
  std::uint64_t offset_;
};

}  // namespace

Input::Input(const std::string& path, bool (*is_plain)(std::string_view head))
    : file_(storage::FileSystemFor(path).Open(path)),
      source_(std::make_unique<FileSource>(file_, 0)) {
  std::array<char, 16> bytes{};
  const std::string_view head(bytes.data(), file_->ReadAt(0, bytes));
  const Compression compression = CompressionFromBytes(head);
  if (compression != Compression::kNone && (is_plain == nullptr || !is_plain(head))) {
    source_ = Decompress(std::move(source_), compression);
    file_ = nullptr;
  }
  MakeRoom();
}

Input::Input(std::unique_ptr<ByteSource> source) : source_(std::move(source)) { MakeRoom(); }

bool Input::Fill() {
  if (ended_) return false;
  MakeRoom();
  auto count = source_->Read({buffer_.get() + end_, kReadBytes});
  if (!count) damage_ = std::move(count.error());
  ended_ = count.value_or(0) == 0;
  end_ += count.value_or(0);
  std::memset(buffer_.get() + end_, 0, kPadding);
  return !ended_;
}

void Input::MakeRoom() {
  const std::size_t held = end_ - begin_;
  // Moving a short rest to the front keeps reads in the same cached memory.
  if (end_ + kReadBytes <= capacity_ && held > begin_ / 8) return;
  if (2 * held + kReadBytes > capacity_) {
    capacity_ = 2 * (held + kReadBytes);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_ + kPadding);
    if (held > 0) std::memcpy(larger.get(), buffer_.get() + begin_, held);
    buffer_ = std::move(larger);
  } else {
    std::memmove(buffer_.get(), buffer_.get() + begin_, held);
  }
  buffer_offset_ += begin_;
  begin_ = 0;
  end_ = held;
}

std::optional<Rejection> Input::TakeDamage() { return std::exchange(damage_, std::nullopt); }

void Input::Seek(std::uint64_t offset) {
  source_ = std::make_unique<FileSource>(file_, offset);
  buffer_offset_ = offset;
  begin_ = end_ = 0;
  ended_ = false;
}

}  // namespace joist::formats
