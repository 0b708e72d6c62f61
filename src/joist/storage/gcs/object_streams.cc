#include "joist/storage/gcs/object_streams.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <map>
#include <utility>

#include "joist/storage/gcs/object_blocks.h"

namespace joist::storage::gcs {
namespace {

// All three count blocks. Parquet reads one file at several places by turns, which share them.
constexpr std::uint64_t kMaxAhead = 16;
constexpr std::int64_t kMaxUnread = 24;
constexpr std::uint64_t kMaxAge = 48;
constexpr std::uint64_t kMaxAgeWhenShort = 2;  // Of memory, for a block that is partly read.

// Each chunk waits for the reply to the one before, so smaller ones are slower.
constexpr std::size_t kMaxChunkBytes = 8 * kMiB;

class ObjectInput final : public InputFile {
 public:
  ObjectInput(std::string path, std::shared_ptr<ObjectBlocks> object,
              std::shared_ptr<ObjectBlocks::Block> first)
      : path_(std::move(path)), object_(std::move(object)) {
    if (first) held_[0].block = std::move(first);
  }

  const std::string& path() const override { return path_; }
  std::uint64_t size() const override { return object_->size(); }

  std::size_t ReadAt(std::uint64_t offset, std::span<char> buffer) const override {
    if (offset >= size()) return 0;
    const std::uint64_t end = offset + std::min<std::uint64_t>(buffer.size(), size() - offset);
    for (std::uint64_t at = offset; at < end;) {
      const std::uint64_t count = std::min(end - at, kBlockBytes - at % kBlockBytes);
      const auto block = Touch(at / kBlockBytes, count, (end - 1) / kBlockBytes);
      std::memcpy(&buffer[at - offset], &block->Load()[at % kBlockBytes], count);
      at += count;
    }
    return end - offset;
  }

  void Expect(std::uint64_t begin, std::uint64_t end) const override {
    if (end > size()) return;
    const std::scoped_lock lock(mutex_);
    // The record that lies across the end is read too.
    last_expected_ = end / kBlockBytes;
    FetchAhead(begin / kBlockBytes, *last_expected_);
  }

 private:
  struct Held {
    std::shared_ptr<ObjectBlocks::Block> block;  // Null once all of it has been read.
    std::uint64_t bytes_read = 0;
    std::uint64_t run = 0;  // How many blocks were read in order before it.
    std::uint64_t used_at = 0;
  };

  // Notes a read of `count` bytes from a block, by a call that goes on to the block `last`.
  std::shared_ptr<ObjectBlocks::Block> Touch(std::uint64_t index, std::uint64_t count,
                                             std::uint64_t last) const {
    const std::scoped_lock lock(mutex_);
    Held& held = held_[index];
    if (!held.block) held = {.block = object_->At(index)};
    const bool entering = held.bytes_read == 0;
    held.used_at = clock_ += entering ? 1 : 0;
    held.bytes_read += count;
    if (entering) {
      const auto before = held_.find(index - 1);
      held.run =
          before != held_.end() && before->second.bytes_read > 0 ? before->second.run + 1 : 0;
      const std::uint64_t max_age = BucketMemoryHasRoom(0) ? kMaxAge : kMaxAgeWhenShort;
      std::erase_if(held_, [&](const auto& old) {
        return clock_ - old.second.used_at > (old.second.bytes_read > 0 ? max_age : kMaxAge);
      });
      FetchAhead(index + 1, std::max(last, LastToGuess(index, held.run)));
    }
    return held.bytes_read >= kBlockBytes ? std::move(held.block) : held.block;
  }

  std::uint64_t LastToGuess(std::uint64_t index, std::uint64_t run) const {
    if (!last_expected_.has_value() || index > *last_expected_ + 1) return index + 2 * run;
    return *last_expected_;
  }

  void FetchAhead(std::uint64_t first, std::uint64_t last) const {
    auto unread = std::ranges::count(held_, 0, [](auto& held) { return held.second.bytes_read; });
    const std::uint64_t end = std::min({last + 1, first + kMaxAhead, object_->count()});
    for (std::uint64_t index = first; index < end && unread < kMaxUnread; ++index) {
      if (held_.contains(index)) continue;
      if (!BucketMemoryHasRoom(kBlockBytes)) return;
      held_[index] = {.block = object_->FetchAhead(index), .used_at = clock_};
      ++unread;
    }
  }

  const std::string path_;
  const std::shared_ptr<ObjectBlocks> object_;
  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, Held> held_;
  mutable std::uint64_t clock_ = 0;  // The blocks that reads have entered.
  mutable std::optional<std::uint64_t> last_expected_;
};

class ObjectOutput final : public OutputStream {
 public:
  explicit ObjectOutput(Location object) : object_(std::move(object)) {}

  void Write(std::string_view bytes) override {
    while (filling_.size() + bytes.size() > chunk_bytes_) {
      const std::size_t room = chunk_bytes_ - filling_.size();
      filling_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      // One chunk is filled while another is sent.
      if (chunk_bytes_ < kMaxChunkBytes && BucketMemoryHasRoom(2 * kMiB)) {
        chunk_bytes_ += kMiB;
      } else {
        SendChunk();
      }
      lease_.Resize(2 * chunk_bytes_);
      // Untouched pages cost nothing, and growing by steps would copy.
      filling_.reserve(kMaxChunkBytes);
    }
    filling_ += bytes;
    lease_.Resize(std::max(lease_.bytes(), filling_.size()));
  }

  void Close() override {
    if (closed_) return;
    if (sent_.valid()) {
      sent_.get();
      upload_->Write(filling_);
      upload_->Finish();
    } else {
      object_.bucket.Put(object_.name, filling_, {});
    }
    closed_ = true;
    std::string().swap(filling_);
    std::string().swap(sending_);
    lease_ = {};
  }

 private:
  void SendChunk() {
    if (sent_.valid()) sent_.get();
    sending_.swap(filling_);
    filling_.clear();
    sent_ = std::async(std::launch::async, [this] {
      if (!upload_) upload_ = object_.bucket.StartUpload(object_.name, {});
      upload_->Write(sending_);
    });
  }

  const Location object_;
  std::unique_ptr<ResumableUpload> upload_;
  std::size_t chunk_bytes_ = kMiB;
  ByteLease lease_ = TakeBucketMemory(0);
  std::string filling_;
  std::string sending_;
  bool closed_ = false;
  // Shared, so that a failure is thrown again by every later call. Last, since it waits.
  std::shared_future<void> sent_;
};

}  // namespace

std::unique_ptr<InputFile> OpenObject(const std::string& path) {
  const Location object = Location::Of(path);
  if (const FileInfo* pinned = GenerationPin::Find(path)) {
    return std::make_unique<ObjectInput>(
        path, ObjectBlocks::Open(object, pinned->generation, pinned->size), nullptr);
  }
  const auto first = ObjectBlocks::OpenLatest(object);
  return std::make_unique<ObjectInput>(path, ObjectBlocks::Of(*first), first);
}

std::unique_ptr<OutputStream> CreateObject(const std::string& path) {
  return std::make_unique<ObjectOutput>(Location::Of(path));
}

}  // namespace joist::storage::gcs
