#include "joist/storage/gcs/object_blocks.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "joist/storage/checksum.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/gcs/transfer_threads.h"

namespace joist::storage::gcs {
namespace {

// The pieces of a file are opened one by one, and each wants the header and its neighbours' edges.
// This many heads are kept, and as many other blocks.
std::size_t MostRecent() {
  return std::clamp<std::size_t>(BucketMemoryLimit() / 8 / kBlockBytes, 1, 8);
}

struct Shared {
  std::mutex mutex;
  std::map<std::pair<std::string, std::int64_t>, std::weak_ptr<ObjectBlocks>> objects;
  std::deque<std::shared_ptr<ObjectBlocks::Block>> heads;
  std::deque<std::shared_ptr<ObjectBlocks::Block>> others;
};

Shared& TheShared() {
  static Shared& shared = *new Shared;
  return shared;
}

void KeepAWhile(const std::shared_ptr<ObjectBlocks::Block>& block, bool is_head) {
  Shared& shared = TheShared();
  const std::scoped_lock lock(shared.mutex);
  auto& recent = is_head ? shared.heads : shared.others;
  std::erase(recent, block);
  recent.push_back(block);
  while (recent.size() > MostRecent()) recent.pop_front();
}

// Gives what `key` refers to, making it if it is gone. Forgets whatever else is gone.
template <typename Map, typename Make>
auto FindOrMake(Map& map, const typename Map::key_type& key, Make make) {
  if (auto found = map[key].lock()) return found;
  std::erase_if(map, [](const auto& entry) { return entry.second.expired(); });
  auto made = make();
  map[key] = made;
  return made;
}

std::pair<std::string, Served> Fetch(const Location& object, std::int64_t generation,
                                     std::uint64_t index) {
  std::string bytes;
  const std::uint64_t offset = index * kBlockBytes;
  const Served served = object.bucket.Download(
      object.name, {.generation = generation, .offset = offset, .length = kBlockBytes},
      [&](const Served& whole, std::string_view piece) {
        if (bytes.empty()) bytes.reserve(std::min(whole.size - offset, kBlockBytes));
        bytes += piece;
        return true;
      });
  return {std::move(bytes), served};
}

}  // namespace

std::string_view ObjectBlocks::Block::Load() {
  const std::scoped_lock lock(mutex_);
  if (!bytes_) {
    auto [bytes, served] = Fetch(object_->object_, object_->generation_, index_);
    object_->Verify(index_, bytes, served);
    bytes_ = std::move(bytes);
  }
  return *bytes_;
}

std::shared_ptr<ObjectBlocks::Block> ObjectBlocks::OpenLatest(const Location& object) {
  auto [bytes, served] = Fetch(object, /*generation=*/0, /*index=*/0);
  if (served.size > 0 && (served.generation == 0 || served.size == kUnknownSize)) {
    throw Failure(BucketError::Kind::kDamaged, "read", object.path(),
                  "the reply does not state its generation and size");
  }
  std::shared_ptr<Block> first = Open(object, served.generation, served.size)->At(0);
  const std::scoped_lock lock(first->mutex_);
  if (!first->bytes_) {
    first->object_->Verify(0, bytes, served);
    first->bytes_ = std::move(bytes);
  }
  return first;
}

std::shared_ptr<ObjectBlocks> ObjectBlocks::Open(const Location& object, std::int64_t generation,
                                                 std::uint64_t size) {
  Shared& shared = TheShared();
  const std::scoped_lock lock(shared.mutex);
  return FindOrMake(shared.objects, {object.path(), generation},
                    [&] { return std::make_shared<ObjectBlocks>(object, generation, size); });
}

std::shared_ptr<ObjectBlocks::Block> ObjectBlocks::At(std::uint64_t index) {
  const std::scoped_lock lock(mutex_);
  auto block = FindOrMake(blocks_, index,
                          [&] { return std::make_shared<Block>(shared_from_this(), index); });
  KeepAWhile(block, index == 0);
  return block;
}

std::shared_ptr<ObjectBlocks::Block> ObjectBlocks::FetchAhead(std::uint64_t index) {
  std::shared_ptr<Block> block = At(index);
  InBackground([wanted = std::weak_ptr(block)] {
    try {
      if (const auto held = wanted.lock()) held->Load();
    } catch (const std::exception&) {
      // Ignored: the reader that needs the block fetches it again, and gets the failure.
    }
  });
  return block;
}

// Once the sum is wrong it stays so, and the reader that fetches this block again is told too.
void ObjectBlocks::Verify(std::uint64_t index, std::string_view bytes, const Served& served) {
  const auto damaged = [&](const char* what) {
    return Failure(BucketError::Kind::kDamaged, "read", object_.path(),
                   std::string("what arrived has the wrong ") + what);
  };
  if (bytes.size() != SizeOf(index)) throw damaged("size");
  const std::uint32_t crc = Crc32c(bytes);
  std::unique_lock lock(mutex_);
  if (index >= summed_) later_crcs_[index] = crc;
  for (; auto next = later_crcs_.extract(summed_); ++summed_) {
    crc_ = JoinCrc32c(crc_, next.mapped(), SizeOf(summed_));
  }
  if (verified_ || summed_ < count()) return;
  lock.unlock();
  // The reply to a part of an object need not state the checksum of the whole.
  std::optional<std::uint32_t> stored = served.crc32c;
  if (const auto now = stored ? std::nullopt : object_.bucket.Stat(object_.name)) {
    if (now->generation == generation_) stored = now->crc32c;
  }
  lock.lock();
  verified_ = stored.value_or(crc_) == crc_;
  if (!verified_) throw damaged("checksum");
}

}  // namespace joist::storage::gcs
