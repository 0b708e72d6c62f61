#include "joist/mount/files.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "joist/mount/failure.h"

namespace joist::mount {
namespace {

using Phase = Process::Phase;
using State = Node::State;

constexpr const char* kWriterKilled = "a program that was writing it was killed";
constexpr const char* kUnseenWriter =
    "a program outside this mount's PID namespace is writing. If it is killed, what it has written "
    "is stored all the same. Start the mount in that program's namespace, or in one above it";

}  // namespace

std::shared_ptr<OpenFile> Files::HoldLocked(const NodePtr& node) {
  std::weak_ptr<OpenFile>& known = opened_[node->number].file;
  std::shared_ptr<OpenFile> file = known.lock();
  if (!file)
    known = file = std::make_shared<OpenFile>(resources_, tree_, node, prefetcher_.Claim(node));
  return file;
}

std::shared_ptr<OpenFile> Files::Hold(const NodePtr& node) {
  const std::scoped_lock lock(mutex_);
  return HoldLocked(node);
}

bool Files::IsOpen(const NodePtr& node) {
  const std::scoped_lock lock(mutex_);
  const auto found = opened_.find(node->number);
  return found != opened_.end() && !found->second.handles.empty();
}

std::vector<std::shared_ptr<OpenFile>> Files::AllOpen() {
  std::vector<std::shared_ptr<OpenFile>> files;
  const std::scoped_lock lock(mutex_);
  std::erase_if(opened_, [&](const auto& entry) {
    if (auto file = entry.second.file.lock()) files.push_back(std::move(file));
    return entry.second.file.expired();
  });
  return files;
}

// ESTALE from here makes the kernel look the name up again and open what it finds.
Handle& Files::Open(const NodePtr& node, int flags, pid_t thread, const OpenBacking& open_backing) {
  const bool empties = (flags & (O_CREAT | O_TRUNC)) != 0;
  const bool writes = empties || (flags & O_ACCMODE) != O_RDONLY;
  const pid_t opener = writes ? Inspect(thread).id : 0;
  if (writes && opener == 0) {
    std::call_once(warned_of_unseen_, Report, Severity::kWarning, kUnseenWriter);
  }
  const std::shared_ptr<OpenFile> file = Hold(node);
  if (writes) file->PrepareToWrite(/*keeps_contents=*/!empties);

  std::unique_lock lock(mutex_);
  const Status status = tree_.Describe(node);
  if (status.state == State::kReplaced || status.state == State::kStale) throw Failure(ESTALE);
  std::list<Handle>& handles = opened_[node->number].handles;
  // The kernel serves all of an inode's handles from one backing file, or none of them.
  int backing = handles.empty() ? 0 : handles.front().backing;
  if (writes && backing != 0) {
    if (const NodePtr next = tree_.Retire(node, State::kReplaced)) tree_.SetWritten(next);
    throw Failure(ESTALE);
  }
  if (writes) tree_.SetWritten(node);
  if (!writes && handles.empty() && !status.written && (flags & O_DIRECT) == 0 && file->reader()) {
    if (const DiskCache::Entry cached = file->reader()->cached())
      backing = open_backing(cached->get());
  }
  // Whoever only writes a new file needs no copy of it in the page cache. Those who join it do
  // without too, so that none has pages that a write has gone around.
  const bool direct = handles.empty()
                          ? kernel.coherent_direct_io && empties && (flags & O_ACCMODE) == O_WRONLY
                          : std::ranges::any_of(handles, &Handle::direct);
  Handle& handle = handles.emplace_back(file, writes, opener, backing, direct);
  lock.unlock();

  try {
    if (empties) file->Resize(0, opener);
    if (backing != 0) prefetcher_.NoteReading(node);
  } catch (...) {
    Release(handle, [](int /*backing*/) {});
    throw;
  }
  return handle;
}

void Files::Read(Handle& handle, std::uint64_t offset, std::size_t size,
                 const std::function<void(const std::vector<Slice>&)>& reply) {
  // Not at open(), since the kernel may well have the file's pages.
  if (!handle.has_read.exchange(true) && !handle.writes)
    prefetcher_.NoteReading(handle.file->node());
  // The reply lets the program close the file, which ends the handle.
  const std::shared_ptr<OpenFile> file = handle.file;
  file->Read(offset, size, reply);
}

void Files::Write(Handle& handle, std::uint64_t offset, std::string_view bytes,
                  std::optional<pid_t> thread) {
  if (!thread) {
    // A killed process has its mappings written before its descriptors, if any are left, close.
    const bool killed = Inspect(handle.opener).phase == Phase::kKilled;
    handle.file->Write(offset, bytes, 0);
    if (killed) handle.file->Discard(kWriterKilled);
    return;
  }
  std::uint64_t writer = handle.last_writer;
  if (std::cmp_not_equal(writer >> 32, *thread)) {
    handle.last_writer = writer = static_cast<std::uint64_t>(*thread) << 32 | Inspect(*thread).id;
  }
  handle.file->Write(offset, bytes, static_cast<pid_t>(writer & 0xffffffff));
}

// The kernel calls this for every close: of a duplicate, as a shell makes for ">"; of a child's
// inherited copy; and of all that a killed process had. Storing then would publish half a file.
void Files::Flush(Handle& handle, pid_t thread) {
  if (!handle.writes) return;
  const std::optional<std::set<pid_t>> changers = handle.file->Changers();
  if (!changers) return;
  const Process closer = Inspect(thread);
  const bool is_opener = closer.id == handle.opener && !handle.closed_by_opener;
  if (closer.phase == Phase::kKilled) {
    if (is_opener || changers->contains(closer.id)) {
      handle.file->Discard(kWriterKilled);
    } else if (!closer.only_forked) {
      handle.file->DistrustIfUnwritten();
    }
    return;
  }
  if (closer.phase == Phase::kStartingProgram) return;
  if (HasMoreDescriptors(handle, thread, closer, *changers)) return;
  if (is_opener) handle.closed_by_opener = true;
  handle.file->Store();
}

// /proc cannot tell which open() a descriptor came from, so each other handle of the same processes
// is taken to account for one.
bool Files::HasMoreDescriptors(Handle& handle, pid_t thread, const Process& closer,
                               std::set<pid_t> changers) {
  const std::uint64_t number = handle.file->node()->number;
  std::vector<pid_t> other_openers;
  {
    const std::scoped_lock lock(mutex_);
    for (const Handle& other : opened_[number].handles) {
      if (&other != &handle && other.writes && !other.closed_by_opener) {
        other_openers.push_back(other.opener);
      }
    }
  }
  std::set<pid_t> holders = other_openers.empty() ? std::move(changers) : std::set<pid_t>();
  holders.insert({closer.id, handle.opener});
  std::ptrdiff_t descriptors = 0;
  for (const pid_t holder : holders) {
    const Phase phase = holder == closer.id ? closer.phase : Inspect(holder).phase;
    if (phase != Phase::kRunning) continue;
    const int count = CountWriters(holder == closer.id ? thread : holder, kernel.device, number);
    descriptors += std::max<std::ptrdiff_t>(count - std::ranges::count(other_openers, holder), 0);
  }
  return descriptors > 0;
}

void Files::Release(Handle& handle, const CloseBacking& close_backing) {
  const std::shared_ptr<OpenFile> file = handle.file;
  const bool has_read = handle.has_read;
  const bool writes = handle.writes;
  {
    const std::scoped_lock lock(mutex_);
    std::list<Handle>& handles = opened_[file->node()->number].handles;
    if (handle.backing != 0 && handles.size() == 1) close_backing(handle.backing);
    handles.remove_if([&](const Handle& other) { return &other == &handle; });
  }
  if (const auto reader = file->reader(); reader && has_read) {
    prefetcher_.NoteRead(file->node(), *reader);
  }
  if (!writes) return;
  // Changes may be left, as from a mapping that outlived its descriptor.
  file->EndWriting([&] {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(opened_[file->node()->number].handles, &Handle::writes);
  });
}

void Files::Truncate(const NodePtr& node, std::uint64_t size, pid_t thread) {
  const std::shared_ptr<OpenFile> file = Hold(node);
  const bool in_use = file->Changers().has_value();
  Handle& handle = Open(node, size == 0 ? O_RDWR | O_TRUNC : O_RDWR, thread, nullptr);
  try {
    file->Resize(size, 0);
    if (!in_use) file->Store();
  } catch (...) {
    Release(handle, nullptr);
    throw;
  }
  Release(handle, nullptr);
}

void Files::Tidy(bool pressed) {
  const Clock::time_point idle = Clock::now() - std::chrono::seconds(pressed ? 2 : 60);
  prefetcher_.DropIdle(idle);
  for (const std::shared_ptr<OpenFile>& file : AllOpen()) {
    if (const auto reader = file->reader()) reader->DropIdle(idle);
  }
}

void Files::CloseAll() {
  prefetcher_.DropIdle(Clock::time_point::max());
  const std::scoped_lock lock(mutex_);
  opened_.clear();
}

}  // namespace joist::mount
