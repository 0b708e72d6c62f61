#include "joist/mount/draft.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <map>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/mount/failure.h"
#include "joist/storage/compose.h"
#include "joist/storage/parallel.h"

namespace joist::mount {
namespace {

// A file up to this size goes up in one request. In a larger one, this much of the start stays on
// the disk, where formats go back to finish their headers.
constexpr std::uint64_t kSmallFile = 8 * kMiB;
// A smaller object is quicker to send again than to compose.
constexpr std::uint64_t kWorthComposing = 2 * kMiB;

Range Overlap(Range a, Range b) {
  const std::uint64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

}  // namespace

Draft::Draft(Resources& resources, Volume& volume, std::shared_ptr<Reader> base)
    : resources_(resources),
      volume_(volume),
      part_bytes_(std::clamp(std::bit_floor(resources.window / 8), 4 * kMiB, 8 * kMiB)),
      most_uploads_(resources.window * 3 / 4 / part_bytes_) {
  if (base) StartFrom(std::move(base));
}

void Draft::Write(std::uint64_t offset, std::string_view bytes, bool may_upload) {
  const bool streams = may_upload && resources_.settings.streaming_writes && offset >= kSmallFile;
  while (streams && !bytes.empty() && offset == size_) {
    if (tail_ && tail_range_.end != offset) break;
    if (!tail_ && !StartTail()) break;
    const std::size_t count =
        bytes.copy(tail_.get() + tail_range_.size(), part_bytes_ - tail_range_.size());
    bytes.remove_prefix(count);
    size_ = tail_range_.end = offset += count;
    if (tail_range_.size() == part_bytes_) UploadTail();
  }
  if (!bytes.empty()) Patch(offset, bytes);
}

void Draft::Patch(std::uint64_t offset, std::string_view bytes) {
  if (!patch_file_) patch_file_ = storage::Descriptor::Temporary(resources_.settings.temp_dir);
  if (!patch_file_) {
    const int code = errno;
    throw Failure(code == ENOSPC || code == EDQUOT ? code : EIO,
                  SystemError("create a file in", resources_.settings.temp_dir, code).what());
  }
  WriteExactly(patch_file_, offset, bytes);
  patches_.Add({offset, offset + bytes.size()});
  size_ = std::max(size_, offset + bytes.size());
}

// Waits for this file's own uploads to free memory, but for nobody else's.
bool Draft::StartTail() {
  while (true) {
    const std::size_t unfinished = parts_.size() - parts_awaited_;
    if (unfinished < most_uploads_) tail_ = resources_.memory.TryTake(part_bytes_);
    if (tail_ || unfinished == 0) break;
    parts_[parts_awaited_++]->Await();
  }
  tail_range_ = {size_, size_};
  return tail_ != nullptr;
}

void Draft::UploadTail() {
  const auto part = std::make_shared<Part>(resources_, volume_, tail_range_);
  parts_.push_back(part);
  resources_.uploads->Post(
      [part, bytes = std::move(tail_)]() mutable { part->Upload(std::move(bytes)); });
  tail_range_ = {};
}

void Draft::Resize(std::uint64_t size) {
  if (size < size_) {
    base_end_ = std::min(base_end_, size);
    patches_.RemoveFrom(size);
    // Only to free the space: what lies outside the patches is never read.
    if (patch_file_) std::ignore = ftruncate(patch_file_.get(), static_cast<off_t>(size));
    while (!parts_.empty() && parts_.back()->range.begin >= size) parts_.pop_back();
    if (!parts_.empty()) parts_.back()->range = Overlap(parts_.back()->range, {0, size});
    parts_awaited_ = std::min(parts_awaited_, parts_.size());
    tail_range_ = Overlap(tail_range_, {0, size});
    if (tail_range_.size() == 0) tail_ = nullptr;
  }
  size_ = size;
}

void Draft::Read(std::uint64_t offset, std::span<char> buffer, bool read_ahead) const {
  const Range range = {offset, offset + buffer.size()};
  for (const Range& patch : patches_.Within(range)) {
    ReadExactly(patch_file_, patch.begin, buffer.subspan(patch.begin - offset, patch.size()));
  }
  const std::vector<Range> gaps = patches_.Gaps(range);
  if (gaps.size() == 1) {
    ReadUnpatched(gaps[0], buffer.data() + (gaps[0].begin - offset), read_ahead);
  } else if (!gaps.empty()) {
    // One request for all that lies between scattered patches.
    const Range span = {gaps.front().begin, gaps.back().end};
    const Buffer beneath = resources_.memory.Take(span.size());
    ReadUnpatched(span, beneath.get(), read_ahead);
    for (const Range& gap : gaps) {
      std::memcpy(&buffer[gap.begin - offset], beneath.get() + (gap.begin - span.begin),
                  gap.size());
    }
  }
}

void Draft::ReadUnpatched(Range range, char* out, bool read_ahead) const {
  const auto place = [&](Range piece) {
    return std::span(out + (piece.begin - range.begin), piece.size());
  };
  const Range based = Overlap(range, {0, base_end_});
  std::memset(out + based.size(), 0, range.size() - based.size());
  if (based.size() > 0 && read_ahead) {
    char* next = out;
    for (const Slice& slice : base_->Read(based))
      next += slice.bytes.copy(next, slice.bytes.size());
  } else if (based.size() > 0) {
    base_->Fetch(based.begin, place(based));
  }
  const auto end_of = [](const std::shared_ptr<Part>& part) { return part->range.end; };
  for (auto part = std::ranges::upper_bound(parts_, range.begin, {}, end_of);
       part != parts_.end() && (*part)->range.begin < range.end; ++part) {
    const storage::Object& object = (*part)->Await();
    const Range piece = Overlap(range, (*part)->range);
    Origin(resources_, {&volume_, object.name, VersionOf(object)})
        .Fetch(piece.begin - (*part)->range.begin, place(piece));
  }
  if (const Range piece = Overlap(range, tail_range_); piece.size() > 0) {
    std::memcpy(place(piece).data(), tail_.get() + (piece.begin - tail_range_.begin), piece.size());
  }
}

bool Draft::CanAppendToBase() const {
  return resources_.settings.streaming_writes && base_end_ >= kWorthComposing &&
         base_end_ == base_->source().version.size && patches_.Within({0, base_end_}).empty();
}

storage::Object Draft::Store(const std::string& name, const storage::WriteOptions& options) {
  try {
    if (CanAppendToBase()) return StoreInParts(name, options, /*append_to_base=*/true);
  } catch (const storage::BucketError& error) {
    // The service composes only objects of one storage class, and the base may be in another.
    if (error.kind() != storage::BucketError::Kind::kInvalid) throw;
  }
  if (size_ > kSmallFile) {
    return resources_.settings.streaming_writes
               ? StoreInParts(name, options, /*append_to_base=*/false)
               : StoreInOrder(name, options);
  }
  const ByteLease lease = resources_.memory.Admit(size_);
  const Buffer buffer = resources_.memory.Take(size_);
  Read(0, {buffer.get(), size_}, /*read_ahead=*/false);
  return volume_.bucket->Put(name, {buffer.get(), size_}, options);
}

storage::Object Draft::StoreInParts(const std::string& name, const storage::WriteOptions& options,
                                    bool append_to_base) {
  if (tail_) UploadTail();
  std::map<std::uint64_t, storage::Object> sources;  // By offset.
  RangeSet uploaded;
  if (append_to_base) {
    sources[0] = base_->source().object();
    uploaded.Add({0, base_end_});
  }
  std::vector<const Part*> kept;
  for (const std::shared_ptr<Part>& part : parts_) {
    if (!part->IsWhole() || !patches_.Within(part->range).empty()) continue;
    kept.push_back(part.get());
    uploaded.Add(part->range);
  }
  std::vector<Range> missing;
  for (Range gap : uploaded.Gaps({0, size_})) {
    for (; gap.begin < gap.end; gap.begin += part_bytes_) {
      missing.push_back({gap.begin, std::min(gap.end, gap.begin + part_bytes_)});
    }
  }
  std::vector<std::unique_ptr<Part>> added(missing.size());
  storage::InParallel(missing.size(), most_uploads_, [&](std::size_t index) {
    const Range range = missing[index];
    const ByteLease lease = resources_.memory.Admit(range.size());
    const Buffer buffer = resources_.memory.Take(range.size());
    Read(range.begin, {buffer.get(), range.size()}, /*read_ahead=*/false);
    added[index] = std::make_unique<Part>(resources_, volume_, range);
    added[index]->Upload(buffer);
    added[index]->Await();
  });
  for (const std::unique_ptr<Part>& part : added) kept.push_back(part.get());
  for (const Part* part : kept) sources[part->range.begin] = part->Await();
  return storage::ComposeAll(*volume_.bucket, {std::from_range, std::views::values(sources)}, name,
                             options, volume_.parts_prefix());
}

storage::Object Draft::StoreInOrder(const std::string& name, const storage::WriteOptions& options) {
  const ByteLease lease = resources_.memory.Admit(kSmallFile);
  const Buffer buffer = resources_.memory.Take(kSmallFile);
  const auto upload = volume_.bucket->StartUpload(name, options);
  for (std::uint64_t offset = 0; offset < size_; offset += kSmallFile) {
    const std::size_t count = std::min(kSmallFile, size_ - offset);
    Read(offset, {buffer.get(), count}, /*read_ahead=*/false);
    upload->Write({buffer.get(), count});
  }
  return upload->Finish();
}

void Draft::StartFrom(std::shared_ptr<Reader> stored) {
  base_ = std::move(stored);
  size_ = base_end_ = base_->source().version.size;
  parts_.clear();
  parts_awaited_ = 0;
  tail_ = nullptr;
  tail_range_ = {};
  // A small file is stored whole each time, and its patches save downloading it for that.
  if (size_ >= kWorthComposing) {
    patches_ = {};
    patch_file_ = {};
  }
}

void Draft::MoveBase(std::shared_ptr<Reader> moved) {
  if (base_end_ > 0) base_ = std::move(moved);
}

}  // namespace joist::mount
