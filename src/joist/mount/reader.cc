#include "joist/mount/reader.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <ranges>
#include <utility>

#include "joist/base/units.h"

namespace joist::mount {
namespace {

// An object up to this size costs about as much time as its first byte, so it comes whole.
constexpr std::uint64_t kSmallObject = 2 * kMiB;
constexpr std::uint64_t kSmallestBlock = 256 * kKiB;
constexpr std::uint64_t kLargestBlock = 4 * kMiB;
// The kernel's reads ahead reach us on several threads, and so out of order by up to this much.
constexpr std::uint64_t kDisorder = 4 * kMiB;
constexpr std::size_t kMostStreams = 64;

}  // namespace

struct Reader::Block {
  // Downloads it, unless another thread has begun to.
  void Run(Origin& origin, bool in_background) {
    if (claimed.exchange(true)) return;
    const std::span<char> bytes(buffer.get(), range.size());
    bool fetched = false;
    try {
      fetched = origin.Fetch(range.begin, bytes, &unwanted);
    } catch (...) {
      failure = std::current_exception();
    }
    done = true;
    done.notify_all();
    if (fetched) origin.Keep(range.begin, bytes, in_background);
  }

  Range range;
  Buffer buffer;
  const Stream* stream = nullptr;
  std::uint64_t served = 0;  // Guarded by the reader's mutex.
  std::atomic<bool> claimed = false;
  std::atomic<bool> done = false;
  std::atomic<bool> unwanted = false;  // Never set once a read has been promised its bytes.
  std::exception_ptr failure;
};

Reader::Reader(Resources& resources, Source source)
    : resources_(resources),
      cached_(resources.cache && source.version.size > 0 ? resources.cache->Open(source) : nullptr),
      origin_(std::make_shared<Origin>(resources, std::move(source))),
      size_(origin_->source().version.size) {}

Reader::~Reader() { DropIdle(Clock::time_point::max()); }

std::vector<Slice> Reader::Read(Range range) {
  struct Piece {
    Range range;
    std::shared_ptr<Block> block;  // Null for a gap.
  };
  std::vector<Piece> pieces;
  bool jumped = false;
  std::unique_lock lock(mutex_);
  bytes_read_ += range.size();
  if (cached_) {
    pieces.push_back({range});
  } else {
    // The kernel's second read may well overtake its first.
    const bool at_start = range.begin == 0 || (streams_.empty() && range.begin <= kSmallestBlock);
    Stream& stream = FollowLocked(range);
    stream.from_start |= at_start;
    jumped = stream.reads == 1 && !stream.from_start;
    if (jumped || at_start) StartLocked(stream, {at_start ? 0 : range.begin, range.end});
    bool waits = false;
    auto next = FirstEndingAfterLocked(range.begin);
    for (std::uint64_t at = range.begin; at < range.end; at = pieces.back().range.end) {
      if (next == blocks_.end() || next->first > at) {
        pieces.push_back({{at, std::min(range.end, next == blocks_.end() ? size_ : next->first)}});
        waits = true;
        continue;
      }
      const std::shared_ptr<Block> block = next->second;
      pieces.push_back({{at, std::min(range.end, block->range.end)}, block});
      waits |= !block->done;
      block->served += pieces.back().range.size();
      next = block->served >= block->range.size() ? blocks_.erase(next) : std::next(next);
    }
    if (waits) WidenLocked(stream);
    if (stream.window > 0) {
      stream.ahead = std::max(stream.ahead, stream.next);
      const std::uint64_t block_size =
          std::clamp(std::bit_floor(stream.window / 16), kSmallestBlock, kLargestBlock);
      ExtendLocked(stream, stream.next + stream.window, block_size, /*post=*/true);
    }
    if (range.begin > kDisorder) DropLocked(stream, range.begin - kDisorder);
  }
  lock.unlock();
  if (jumped && resources_.settings.cache_on_range_read) origin_->StartCaching(/*whole=*/true);

  std::vector<Slice> slices;
  for (const auto& [part, block] : pieces) {
    if (block) {
      block->Run(*origin_, /*in_background=*/false);
      block->done.wait(false);
    }
    if (block && block->failure) {
      // So that the next read tries again.
      lock.lock();
      const auto held = blocks_.find(block->range.begin);
      if (held != blocks_.end() && held->second == block) blocks_.erase(held);
      std::rethrow_exception(block->failure);
    }
    const Buffer buffer = block ? block->buffer : resources_.memory.Take(part.size());
    char* begin = buffer.get() + (block ? part.begin - block->range.begin : 0);
    if (!block) Fetch(part.begin, {begin, part.size()});
    slices.push_back({buffer, {begin, part.size()}});
  }
  return slices;
}

void Reader::Fetch(std::uint64_t offset, std::span<char> buffer) {
  if (cached_) return ReadExactly(*cached_, offset, buffer);
  origin_->Fetch(offset, buffer);
  origin_->Keep(offset, buffer, /*may_wait=*/false);
}

void Reader::Prefetch(std::uint64_t bytes) {
  if (cached_) {
    resources_.downloads->Post([file = cached_, bytes] {
      posix_fadvise(file->get(), 0, static_cast<off_t>(bytes), POSIX_FADV_WILLNEED);
    });
    return;
  }
  origin_->StartCaching(/*whole=*/false);
  const std::scoped_lock lock(mutex_);
  Stream& stream = streams_.emplace_front(Stream{.from_start = true, .used = Clock::now()});
  ExtendLocked(stream, bytes, std::min(std::bit_ceil(bytes), kSmallObject), /*post=*/true);
}

void Reader::DropIdle(Clock::time_point time) {
  const std::scoped_lock lock(mutex_);
  while (!streams_.empty() && streams_.back().used < time) {
    DropLocked(streams_.back(), size_);
    SetWindowLocked(streams_.back(), 0);
    streams_.pop_back();
  }
}

std::uint64_t Reader::bytes_read() const {
  const std::scoped_lock lock(mutex_);
  return bytes_read_;
}

Reader::Stream& Reader::FollowLocked(Range range) {
  const auto is_near = [&](const Stream& stream) {
    const std::uint64_t slack = std::min(kDisorder, std::max(stream.run, range.size()));
    return range.begin <= stream.next + slack && range.end + slack >= stream.next;
  };
  auto found = std::ranges::find_if(streams_, is_near);
  if (found == streams_.end()) {
    if (streams_.size() == kMostStreams) {
      DropLocked(streams_.back(), size_);
      SetWindowLocked(streams_.back(), 0);
      streams_.pop_back();
    }
    found = streams_.insert(streams_.begin(), Stream());
  }
  streams_.splice(streams_.begin(), streams_, found);
  found->next = std::max(found->next, range.end);
  found->run += range.size();
  ++found->reads;
  found->used = Clock::now();
  return *found;
}

// Adds the block that a stream's first read will download itself.
void Reader::StartLocked(Stream& stream, Range range) {
  std::uint64_t bytes = 0;
  if (range.begin == 0) {
    origin_->StartCaching(/*whole=*/false);
    if (size_ <= kSmallObject) bytes = size_;
    if (size_ > kSmallObject && stream.ahead == 0) bytes = std::max(range.end, kSmallestBlock);
  } else {
    std::vector<std::uint64_t> runs;
    for (const Stream& other : streams_ | std::views::drop(1) | std::views::take(9)) {
      runs.push_back(other.run);
    }
    std::ranges::sort(runs);
    const std::uint64_t median = runs.empty() ? 0 : runs[(runs.size() - 1) / 2];
    if (median > range.size() && median <= kLargestBlock) bytes = stream.record = median;
  }
  if (bytes == 0) return;
  stream.ahead = range.begin;
  ExtendLocked(stream, range.begin + bytes, bytes, /*post=*/false);
}

// Whoever starts at the beginning tends to go on to the end. Elsewhere a few reads in a row may be
// one record, which the kernel has split or rounded up.
void Reader::WidenLocked(Stream& stream) {
  if (stream.reads < (stream.from_start ? 3 : 4) || stream.run < 2 * stream.record) return;
  const std::uint64_t earned = stream.from_start ? 4 * stream.run : stream.run / 2;
  const std::uint64_t share = 2 * resources_.window / std::max(resources_.streams.load(), 2);
  SetWindowLocked(stream, std::min(earned, std::max(share, kSmallObject)));
}

void Reader::SetWindowLocked(Stream& stream, std::uint64_t window) {
  resources_.streams += static_cast<int>(window > 0) - static_cast<int>(stream.window > 0);
  stream.window = window;
}

// Adds whole blocks up to `end`, while there is memory for them.
void Reader::ExtendLocked(Stream& stream, std::uint64_t end, std::uint64_t block_size, bool post) {
  while (stream.ahead < size_) {
    Range range = {stream.ahead, std::min(size_, stream.ahead + block_size)};
    if (range.end > end) return;
    if (const auto next = FirstEndingAfterLocked(range.begin); next != blocks_.end()) {
      if (next->first <= range.begin) {
        stream.ahead = next->second->range.end;
        continue;
      }
      range.end = std::min(range.end, next->first);
    }
    Buffer buffer = resources_.memory.TryTake(range.size());
    if (!buffer) return;
    const auto block = std::make_shared<Block>(range, std::move(buffer), &stream);
    blocks_.emplace(range.begin, block);
    stream.ahead = range.end;
    if (!post) continue;
    resources_.downloads->Post([waiting = std::weak_ptr(block), origin = origin_] {
      if (const auto wanted = waiting.lock()) wanted->Run(*origin, /*in_background=*/true);
    });
  }
}

void Reader::DropLocked(const Stream& stream, std::uint64_t before) {
  for (auto next = blocks_.begin(); next != blocks_.end() && next->second->range.end <= before;) {
    Block& block = *next->second;
    if (block.stream != &stream) {
      ++next;
      continue;
    }
    block.unwanted = block.served == 0;
    next = blocks_.erase(next);
  }
}

Reader::Blocks::iterator Reader::FirstEndingAfterLocked(std::uint64_t offset) {
  const auto next = blocks_.upper_bound(offset);
  const bool inside = next != blocks_.begin() && std::prev(next)->second->range.end > offset;
  return inside ? std::prev(next) : next;
}

}  // namespace joist::mount
