#include "joist/mount/open_file.h"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/mount/failure.h"

namespace joist::mount {
namespace {

using State = Node::State;

constexpr std::uint64_t kLargestObject = 5 * 1024 * kGiB;

}  // namespace

OpenFile::OpenFile(Resources& resources, Tree& tree, NodePtr node, std::shared_ptr<Reader> reader)
    : resources_(resources), tree_(tree), node_(std::move(node)) {
  Source source = tree.Locate(node_);
  volume_ = source.volume;
  if (reader && reader->source().version.generation == source.version.generation &&
      reader->source().name == source.name) {
    reader_ = std::move(reader);
  } else if (source.version.generation != 0) {
    reader_ = std::make_shared<Reader>(resources, std::move(source));
  }
}

OpenFile::~OpenFile() { Discard("the mount has ended while it was open"); }

bool OpenFile::IsUnlinked() const { return tree_.Describe(node_).state == State::kUnlinked; }

void OpenFile::CheckLocked() const {
  if (failure_ != 0) throw Failure(failure_);
}

// The kernel holds pages of what is now lost, so the name goes to a new inode.
void OpenFile::FailLocked(int code) {
  failure_ = code;
  changed_ = false;
  draft_ = nullptr;
  tree_.Retire(node_, State::kStale);
  resources_.expire(node_->number);
}

void OpenFile::Read(std::uint64_t offset, std::size_t size,
                    const std::function<void(const std::vector<Slice>&)>& reply) {
  const std::shared_lock lock(mutex_);
  CheckLocked();
  const std::shared_ptr<Reader> stored = reader();
  const std::uint64_t end = std::min(offset + size, draft_   ? draft_->size()
                                                    : stored ? stored->source().version.size
                                                             : 0);
  if (offset >= end) return reply({});
  const ByteLease lease = resources_.memory.Admit(end - offset);
  try {
    if (!draft_) return reply(stored->Read({offset, end}));
    const Buffer buffer = resources_.memory.Take(end - offset);
    draft_->Read(offset, {buffer.get(), end - offset}, /*read_ahead=*/true);
    reply({{buffer, {buffer.get(), end - offset}}});
  } catch (const storage::BucketError& error) {
    if (ErrnoOf(error) == ESTALE && !changed_) {
      tree_.Retire(node_, State::kStale);
      resources_.expire(node_->number);
    }
    throw;
  }
}

void OpenFile::PrepareToWrite(bool keeps_contents) {
  const std::scoped_lock lock(mutex_);
  CheckLocked();
  if (draft_ || !reader()) return;
  const Source source = reader()->source();
  const std::optional<storage::Object> object = source.bucket().Stat(source.name);
  if (!object || object->generation != source.version.generation) {
    if (const NodePtr next = tree_.Retire(node_, State::kReplaced)) tree_.SetWritten(next);
    throw Failure(ESTALE);
  }
  if (object->gzip_encoded && keeps_contents) {
    throw Failure(ENOTSUP, Formatted("{} has the encoding gzip, and can only be replaced whole",
                                     source.path()));
  }
  kept_ = {.metadata = object->metadata, .content_type = object->content_type};
}

void OpenFile::Change(pid_t process, const std::function<void(Draft&)>& change) {
  const std::scoped_lock lock(mutex_);
  CheckLocked();
  try {
    if (!draft_) draft_ = std::make_unique<Draft>(resources_, *volume_, reader());
    change(*draft_);
  } catch (const std::exception& error) {
    FailLocked(ErrnoOf(error));
    throw;
  }
  changed_ = true;
  if (process != 0) changers_.insert(process);
  mtime_nanos_ = NowNanos();
  tree_.SetPending(node_, draft_->size(), mtime_nanos_);
}

void OpenFile::Write(std::uint64_t offset, std::string_view bytes, pid_t process) {
  Change(process, [&](Draft& draft) {
    if (offset + bytes.size() > kLargestObject) throw Failure(EFBIG);
    draft.Write(offset, bytes, /*may_upload=*/!IsUnlinked());
    written_ = true;
  });
}

void OpenFile::Resize(std::uint64_t size, pid_t process, bool only_grow) {
  if (size > kLargestObject) throw Failure(EFBIG);
  Change(process,
         [&](Draft& draft) { draft.Resize(only_grow ? std::max(size, draft.size()) : size); });
}

void OpenFile::SetMtime(std::int64_t nanos) {
  const Tree::Change change(tree_, {node_});
  const std::scoped_lock lock(mutex_);
  CheckLocked();
  if (changed_ || IsUnlinked()) {
    mtime_nanos_ = nanos;
    return tree_.SetPending(node_, tree_.Describe(node_).size, nanos);
  }
  const Source source = tree_.Locate(node_);
  try {
    tree_.SetStored(node_, VersionOf(source.bucket().Patch(source.object(), MtimeMetadata(nanos))));
  } catch (const storage::BucketError& error) {
    if (ErrnoOf(error) == ESTALE) tree_.Retire(node_, State::kReplaced);
    throw;
  }
}

void OpenFile::Store() {
  const Tree::Change change(tree_, {node_});
  const std::scoped_lock lock(mutex_);
  CheckLocked();
  StoreLocked();
}

void OpenFile::StoreLocked() {
  if (!changed_ || IsUnlinked()) return;
  try {
    const Source source = tree_.Locate(node_);
    if (distrusted_ && !written_) {
      throw Failure(EIO, Formatted("{} is not stored: a program that was to write it was killed",
                                   source.path()));
    }
    storage::WriteOptions options = kept_;
    options.if_generation = source.version.generation;
    for (auto& [key, value] : MtimeMetadata(mtime_nanos_)) options.metadata[key] = value;
    if (options.content_type.empty()) options.content_type = ContentTypeOf(source.name);
    tree_.SetStored(node_, VersionOf(draft_->Store(source.name, options)));
    reader_ = std::make_shared<Reader>(resources_, tree_.Locate(node_));
    draft_->StartFrom(reader());
  } catch (const std::exception& error) {
    FailLocked(ErrnoOf(error));
    throw;
  }
  changed_ = false;
  written_ = true;
  changers_.clear();
}

void OpenFile::Discard(const std::string& why) {
  const std::scoped_lock lock(mutex_);
  if (!changed_ || IsUnlinked()) return;
  if (tree_.Describe(node_).state == State::kLinked) {
    Report(Severity::kWarning,
           Formatted("changes to {} are not stored: {}", tree_.Locate(node_).path(), why));
  }
  FailLocked(EIO);
}

void OpenFile::DistrustIfUnwritten() {
  const std::scoped_lock lock(mutex_);
  distrusted_ = true;
}

void OpenFile::EndWriting(const std::function<bool()>& has_reopened) {
  const Tree::Change change(tree_, {node_});
  const std::scoped_lock lock(mutex_);
  if (has_reopened() || IsUnlinked()) return;
  StoreLocked();
  draft_ = nullptr;
  written_ = distrusted_ = false;
}

std::optional<std::set<pid_t>> OpenFile::Changers() const {
  const std::shared_lock lock(mutex_);
  CheckLocked();
  return changed_ && !IsUnlinked() ? std::optional(changers_) : std::nullopt;
}

void OpenFile::Unlink() {
  const std::scoped_lock lock(mutex_);
  const Source source = tree_.Locate(node_);
  try {
    if (source.version.generation != 0) {
      source.bucket().Delete(source.name, source.version.generation);
    }
  } catch (const storage::BucketError& error) {
    if (ErrnoOf(error) == ESTALE) tree_.Retire(node_, State::kReplaced);
    throw;
  }
  tree_.Remove(node_);
}

void OpenFile::Rename(const NodePtr& folder, const std::string& name, const Version& replaced) {
  const std::scoped_lock lock(mutex_);
  const Source source = tree_.Locate(node_);
  // A file that is not stored yet will take the other's place when it is.
  Version moved = replaced;
  moved.link = nullptr;
  if (source.version.generation != 0) {
    moved = VersionOf(source.bucket().Move(source.object(), tree_.Locate(folder, name).name,
                                           replaced.generation));
  }
  if (changed_) moved.mtime_nanos = mtime_nanos_;
  tree_.Move(node_, folder, name,
             [&](const std::string& /*name*/, Version& version) { version = moved; });
  FollowLocked();
}

void OpenFile::WhileStill(const std::function<void(const Version&)>& replace) {
  const std::scoped_lock lock(mutex_);
  replace(tree_.Locate(node_).version);
}

void OpenFile::Follow() {
  const std::scoped_lock lock(mutex_);
  if (tree_.Describe(node_).state == State::kLinked) FollowLocked();
}

void OpenFile::FollowLocked() {
  if (!reader()) return;
  reader_ = std::make_shared<Reader>(resources_, tree_.Locate(node_));
  if (draft_) draft_->MoveBase(reader());
}

}  // namespace joist::mount
