#include "joist/exec/block_store.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <utility>
#include <vector>

#include "joist/base/error.h"
#include "joist/base/units.h"
#include "joist/storage/descriptor.h"

namespace joist::exec {
namespace {

using Gauge = std::shared_ptr<std::atomic<std::uint64_t>>;

[[noreturn]] void ThrowSpillError(std::string_view action, const std::string& folder) {
  const Error error = SystemError(action, folder, errno);
  Error::Details details = error.details();
  details.help = "free some space, or name another folder with --temp-folder";
  throw Error(error.message(), std::move(details));
}

// Its space is given back when the last block in it goes.
class SpillFile {
 public:
  SpillFile(std::string folder, Gauge bytes_on_disk)
      : folder_(std::move(folder)),
        bytes_on_disk_(std::move(bytes_on_disk)),
        file_(storage::Descriptor::Temporary(folder_)) {
    if (!file_) ThrowSpillError("create a spill file in", folder_);
  }
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile() { *bytes_on_disk_ -= size_; }

  std::uint64_t size() const { return size_; }

  // One thread at a time, and never again once it has thrown.
  void Append(std::string_view bytes) {
    if (!file_.Write(bytes)) ThrowSpillError("write a spill file in", folder_);
    size_ += bytes.size();
    *bytes_on_disk_ += bytes.size();
  }

  void Read(std::uint64_t offset, std::span<char> buffer) const {
    const std::optional<std::size_t> count = file_.ReadAt(offset, buffer);
    if (count == buffer.size()) return;
    throw SystemError("read a spill file in", folder_, count ? EIO : errno);
  }

 private:
  std::string folder_;
  Gauge bytes_on_disk_;
  storage::Descriptor file_;
  std::uint64_t size_ = 0;
};

class DiskBlock final : public Block {
 public:
  DiskBlock(std::shared_ptr<const SpillFile> file, std::uint64_t offset, std::size_t size)
      : file_(std::move(file)), offset_(offset), size_(size) {}

  std::size_t size() const override { return size_; }
  std::string_view Read(std::string& buffer) const override {
    buffer.resize_and_overwrite(size_, [&](char*, std::size_t) { return size_; });
    file_->Read(offset_, buffer);
    return buffer;
  }

 private:
  std::shared_ptr<const SpillFile> file_;
  std::uint64_t offset_;
  std::size_t size_;
};

class MemoryBlock final : public Block {
 public:
  // Takes over `bytes.size()` of the gauge.
  MemoryBlock(std::string_view bytes, Gauge bytes_in_memory)
      : bytes_(bytes), bytes_in_memory_(std::move(bytes_in_memory)) {}
  MemoryBlock(const MemoryBlock&) = delete;
  MemoryBlock& operator=(const MemoryBlock&) = delete;
  ~MemoryBlock() override { *bytes_in_memory_ -= bytes_.size(); }

  std::size_t size() const override { return bytes_.size(); }
  std::string_view Read(std::string&) const override { return bytes_; }

 private:
  std::string bytes_;
  Gauge bytes_in_memory_;
};

}  // namespace

struct BlockStore::State {
  // Each writer has a file to itself, since the kernel lets only one write to a file at a time.
  std::shared_ptr<SpillFile> BorrowFile() {
    const std::scoped_lock lock(mutex);
    while (!idle_files.empty()) {
      std::shared_ptr<SpillFile> file = idle_files.back().lock();
      idle_files.pop_back();
      if (file) return file;
    }
    return std::make_shared<SpillFile>(folder, on_disk);
  }

  // Small files give space back sooner; growing ones keep the number of descriptors low.
  void ReturnFile(const std::shared_ptr<SpillFile>& file) {
    if (file->size() >= std::max(256 * kMiB, *on_disk / 16)) return;
    const std::scoped_lock lock(mutex);
    idle_files.push_back(file);
  }

  std::size_t memory_limit = 0;
  std::uint64_t disk_limit = 0;
  std::string folder;
  Gauge in_memory = std::make_shared<Gauge::element_type>();
  Gauge on_disk = std::make_shared<Gauge::element_type>();
  std::atomic<std::uint64_t> spilled = 0;
  std::mutex mutex;
  std::vector<std::weak_ptr<SpillFile>> idle_files;
};

BlockStore::BlockStore(std::size_t memory_bytes, std::string folder, std::uint64_t disk_bytes)
    : state_(std::make_shared<State>()) {
  state_->memory_limit = memory_bytes;
  state_->disk_limit = disk_bytes;
  state_->folder = std::move(folder);
}

std::shared_ptr<const Block> BlockStore::Put(std::string_view bytes, std::size_t cap) {
  const std::size_t limit = std::min(cap, state_->memory_limit);
  if (state_->in_memory->fetch_add(bytes.size()) + bytes.size() <= limit) {
    return std::make_shared<MemoryBlock>(bytes, state_->in_memory);
  }
  *state_->in_memory -= bytes.size();
  if (state_->disk_limit > 0 && *state_->on_disk + bytes.size() > state_->disk_limit) {
    throw UsageError("the job spills more than the disk size of " + FormatBytes(state_->disk_limit),
                     {.help = "raise --disk_size_gb"});
  }

  const std::shared_ptr<SpillFile> file = state_->BorrowFile();
  auto block = std::make_shared<DiskBlock>(file, file->size(), bytes.size());
  file->Append(bytes);
  state_->ReturnFile(file);
  state_->spilled += bytes.size();
  return block;
}

std::uint64_t BlockStore::spilled_bytes() const { return state_->spilled; }

}  // namespace joist::exec
