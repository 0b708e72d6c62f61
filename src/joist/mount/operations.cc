#include "joist/mount/operations.h"

#include <fuse_lowlevel.h>
#include <linux/falloc.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/mount/failure.h"

namespace joist::mount {
namespace {

using State = Node::State;

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

// The names of an open folder. An offset is a place in these, after "." and "..".
struct FolderHandle {
  std::vector<std::string> names;
  bool listed = false;
};

// Runs a request's `work`, which replies as its last step, or else replies with its failure. No
// request heeds an interrupt, since few programs expect EINTR of a file.
template <typename Work>
void Answer(fuse_req_t request, const char* operation, Work work) {
  try {
    work(*static_cast<FileSystem*>(fuse_req_userdata(request)));
  } catch (const std::exception& error) {
    const int code = ErrnoOf(error);
    const bool has_cause = *error.what() != '\0';
    Report(has_cause ? Severity::kError : Severity::kDebug,
           Formatted("{}: {}{}{}", operation, std::strerror(code), has_cause ? ": " : "",
                     error.what()));
    fuse_reply_err(request, code);
  }
}

double Seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }
pid_t Caller(fuse_req_t request) { return fuse_req_ctx(request)->pid; }

template <typename T = Handle>
T& HandleOf(const fuse_file_info* info) {
  return *reinterpret_cast<T*>(info->fh);  // NOLINT(performance-no-int-to-ptr)
}

struct stat StatOf(const Settings& settings, const Status& status) {
  struct stat attributes = {};
  attributes.st_ino = status.number;
  attributes.st_mode = status.kind == Status::Kind::kFolder ? S_IFDIR | settings.dir_mode
                       : status.kind == Status::Kind::kLink ? S_IFLNK | 0777
                                                            : S_IFREG | settings.file_mode;
  attributes.st_nlink = status.state == State::kLinked ? 1 : 0;
  attributes.st_uid = settings.uid;
  attributes.st_gid = settings.gid;
  attributes.st_size = static_cast<off_t>(status.size);
  attributes.st_blocks = (attributes.st_size + 511) / 512;
  attributes.st_blksize = 128 * kKiB;  // What buffered writers then send at once.
  const std::int64_t nanos =
      (status.mtime_nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
  attributes.st_mtim = {(status.mtime_nanos - nanos) / kNanosPerSecond, nanos};
  attributes.st_atim = attributes.st_ctim = attributes.st_mtim;
  return attributes;
}

// Counts as one of the kernel's references.
fuse_entry_param EntryOf(FileSystem& fs, const NodePtr& node) {
  const Status status = fs.tree.Describe(node, /*refer=*/true);
  return {.ino = status.number,
          .attr = StatOf(fs.resources.settings, status),
          .attr_timeout = Seconds(status.fresh_for),
          .entry_timeout = Seconds(status.fresh_for)};
}

// An absent name is not left with the kernel, which could not be told when it appears.
void ReplyEntry(fuse_req_t request, FileSystem& fs, const NodePtr& node) {
  if (!node) return void(fuse_reply_err(request, ENOENT));
  const fuse_entry_param entry = EntryOf(fs, node);
  if (fuse_reply_entry(request, &entry) == -ENOENT) fs.tree.Forget(entry.ino, 1);
}

void ReplyAttributes(fuse_req_t request, FileSystem& fs, const NodePtr& node) {
  const Status status = fs.tree.Describe(node);
  // ESTALE makes the kernel look a path up again.
  if (status.state == State::kStale ||
      (status.state == State::kReplaced && !fs.files.IsOpen(node))) {
    throw Failure(ESTALE);
  }
  const struct stat attributes = StatOf(fs.resources.settings, status);
  fuse_reply_attr(request, &attributes,
                  Seconds(node->folder ? fs.resources.settings.metadata_ttl : status.fresh_for));
}

void Init(void* data, fuse_conn_info* connection) {
  FileSystem& fs = *static_cast<FileSystem*>(data);
  for (const auto wanted :
       {FUSE_CAP_READDIRPLUS, FUSE_CAP_PARALLEL_DIROPS, FUSE_CAP_ATOMIC_O_TRUNC}) {
    fuse_set_feature_flag(connection, wanted);
  }
  // An inode's contents change only through the kernel, and every listing is followed by stats.
  for (const auto unwanted :
       {FUSE_CAP_AUTO_INVAL_DATA, FUSE_CAP_READDIRPLUS_AUTO, FUSE_CAP_SPLICE_READ}) {
    fuse_unset_feature_flag(connection, unwanted);
  }
  fs.files.kernel.coherent_direct_io =
      fuse_set_feature_flag(connection, FUSE_CAP_DIRECT_IO_ALLOW_MMAP);
  fs.passthrough = fs.resources.cache && fuse_set_feature_flag(connection, FUSE_CAP_PASSTHROUGH);
  connection->max_background = 96;
  connection->congestion_threshold = 96;
  connection->no_interrupt = 1;
}

void Lookup(fuse_req_t request, fuse_ino_t folder, const char* name) {
  Answer(request, "lookup", [&](FileSystem& fs) {
    ReplyEntry(request, fs, fs.catalog.Lookup(fs.tree.Get(folder), name));
  });
}

void Forget(fuse_req_t request, fuse_ino_t number, std::uint64_t count) {
  static_cast<FileSystem*>(fuse_req_userdata(request))->tree.Forget(number, count);
  fuse_reply_none(request);
}

void GetAttributes(fuse_req_t request, fuse_ino_t number, fuse_file_info* info) {
  Answer(request, "stat", [&](FileSystem& fs) {
    const NodePtr node = fs.tree.Get(number);
    // With a handle, a read is asking for the size, and that of its generation cannot change.
    if (info == nullptr) fs.catalog.Refresh(node);
    ReplyAttributes(request, fs, node);
  });
}

// Owners and modes are the mount's, so changing them does nothing, as in gcsfuse.
void SetAttributes(fuse_req_t request, fuse_ino_t number, struct stat* wanted, int which,
                   fuse_file_info* info) {
  Answer(request, "setattr", [&](FileSystem& fs) {
    const NodePtr node = fs.tree.Get(number);
    if ((which & FUSE_SET_ATTR_SIZE) != 0 && info != nullptr) {
      HandleOf(info).file->Resize(wanted->st_size, Inspect(Caller(request)).id);
    } else if ((which & FUSE_SET_ATTR_SIZE) != 0) {
      fs.files.Truncate(node, wanted->st_size, Caller(request));
    } else if ((which & FUSE_SET_ATTR_MTIME) != 0) {
      constexpr std::int64_t kLatest = INT64_MAX / kNanosPerSecond - 1;
      const std::int64_t nanos =
          std::clamp(wanted->st_mtim.tv_sec, -kLatest, kLatest) * kNanosPerSecond +
          wanted->st_mtim.tv_nsec;
      node->folder ? fs.tree.SetPending(node, 0, nanos) : fs.files.Hold(node)->SetMtime(nanos);
    }
    ReplyAttributes(request, fs, node);
  });
}

void ReadLink(fuse_req_t request, fuse_ino_t number) {
  Answer(request, "readlink", [&](FileSystem& fs) {
    fuse_reply_readlink(request, fs.names.ReadLink(fs.tree.Get(number)).c_str());
  });
}

void MakeNode(fuse_req_t request, fuse_ino_t folder, const char* name, mode_t mode,
              dev_t /*device*/) {
  Answer(request, "mknod", [&](FileSystem& fs) {
    if (!S_ISREG(mode)) throw Failure(EPERM);
    const NodePtr node = fs.names.CreateFile(fs.tree.Get(folder), name);
    fs.files.Truncate(node, 0, Caller(request));
    ReplyEntry(request, fs, node);
  });
}

void MakeFolder(fuse_req_t request, fuse_ino_t folder, const char* name, mode_t /*mode*/) {
  Answer(request, "mkdir", [&](FileSystem& fs) {
    ReplyEntry(request, fs, fs.names.MakeFolder(fs.tree.Get(folder), name));
  });
}

void MakeLink(fuse_req_t request, const char* target, fuse_ino_t folder, const char* name) {
  Answer(request, "symlink", [&](FileSystem& fs) {
    ReplyEntry(request, fs, fs.names.MakeLink(fs.tree.Get(folder), name, target));
  });
}

void Unlink(fuse_req_t request, fuse_ino_t folder, const char* name) {
  Answer(request, "unlink", [&](FileSystem& fs) {
    fs.names.Unlink(fs.tree.Get(folder), name);
    fuse_reply_err(request, 0);
  });
}

void RemoveFolder(fuse_req_t request, fuse_ino_t folder, const char* name) {
  Answer(request, "rmdir", [&](FileSystem& fs) {
    fs.names.RemoveFolder(fs.tree.Get(folder), name);
    fuse_reply_err(request, 0);
  });
}

void Rename(fuse_req_t request, fuse_ino_t folder, const char* name, fuse_ino_t new_folder,
            const char* new_name, unsigned flags) {
  Answer(request, "rename", [&](FileSystem& fs) {
    if ((flags & ~RENAME_NOREPLACE) != 0) throw Failure(EINVAL);
    fs.names.Rename(fs.tree.Get(folder), name, fs.tree.Get(new_folder), new_name, flags == 0);
    fuse_reply_err(request, 0);
  });
}

void HardLink(fuse_req_t request, fuse_ino_t /*number*/, fuse_ino_t /*folder*/,
              const char* /*name*/) {
  fuse_reply_err(request, ENOTSUP);
}

void OpenHandle(fuse_req_t request, FileSystem& fs, const NodePtr& node, int flags,
                fuse_file_info* info) {
  Handle& handle = fs.files.Open(node, flags, Caller(request), [&](int descriptor) {
    const int backing = fs.passthrough ? fuse_passthrough_open(request, descriptor) : 0;
    if (backing <= 0 && fs.passthrough.exchange(false)) {
      Report(Severity::kInfo,
             "the kernel refuses passthrough, so cached files are read through FUSE");
    }
    return std::max(backing, 0);
  });
  info->fh = reinterpret_cast<std::uint64_t>(&handle);
  info->backing_id = handle.backing;
  info->direct_io = handle.direct;
  info->keep_cache = handle.backing == 0 && !handle.direct;
  info->noflush = !handle.writes;
}

void Open(fuse_req_t request, fuse_ino_t number, fuse_file_info* info) {
  Answer(request, "open", [&](FileSystem& fs) {
    OpenHandle(request, fs, fs.tree.Get(number), info->flags & ~O_CREAT, info);
    fuse_reply_open(request, info);
  });
}

void Create(fuse_req_t request, fuse_ino_t folder, const char* name, mode_t /*mode*/,
            fuse_file_info* info) {
  Answer(request, "create", [&](FileSystem& fs) {
    const NodePtr node = fs.names.CreateFile(fs.tree.Get(folder), name);
    OpenHandle(request, fs, node, info->flags | O_CREAT, info);
    const fuse_entry_param entry = EntryOf(fs, node);
    fuse_reply_create(request, &entry, info);
  });
}

void Read(fuse_req_t request, fuse_ino_t /*number*/, size_t size, off_t offset,
          fuse_file_info* info) {
  Answer(request, "read", [&](FileSystem& fs) {
    fs.files.Read(HandleOf(info), offset, size, [&](const std::vector<Slice>& slices) {
      std::vector<iovec> pieces;
      pieces.reserve(slices.size());
      for (const Slice& slice : slices) {
        pieces.push_back({const_cast<char*>(slice.bytes.data()), slice.bytes.size()});
      }
      fuse_reply_iov(request, pieces.data(), static_cast<int>(pieces.size()));
    });
  });
}

void Write(fuse_req_t request, fuse_ino_t /*number*/, const char* bytes, size_t size, off_t offset,
           fuse_file_info* info) {
  Answer(request, "write", [&](FileSystem& fs) {
    fs.files.Write(HandleOf(info), offset, {bytes, size},
                   info->writepage ? std::nullopt : std::optional(Caller(request)));
    fuse_reply_write(request, size);
  });
}

void Allocate(fuse_req_t request, fuse_ino_t /*number*/, int mode, off_t offset, off_t length,
              fuse_file_info* info) {
  Answer(request, "fallocate", [&](FileSystem& /*fs*/) {
    if ((mode & ~FALLOC_FL_KEEP_SIZE) != 0) throw Failure(EOPNOTSUPP);
    if (mode == 0) {
      HandleOf(info).file->Resize(offset + length, Inspect(Caller(request)).id, /*only_grow=*/true);
    }
    fuse_reply_err(request, 0);
  });
}

void Flush(fuse_req_t request, fuse_ino_t /*number*/, fuse_file_info* info) {
  Answer(request, "close", [&](FileSystem& fs) {
    fs.files.Flush(HandleOf(info), Caller(request));
    fuse_reply_err(request, 0);
  });
}

void Sync(fuse_req_t request, fuse_ino_t /*number*/, int /*only_data*/, fuse_file_info* info) {
  Answer(request, "fsync", [&](FileSystem& /*fs*/) {
    HandleOf(info).file->Store();
    fuse_reply_err(request, 0);
  });
}

void Release(fuse_req_t request, fuse_ino_t /*number*/, fuse_file_info* info) {
  Answer(request, "release", [&](FileSystem& fs) {
    fs.files.Release(HandleOf(info),
                     [&](int backing) { fuse_passthrough_close(request, backing); });
    fuse_reply_err(request, 0);
  });
}

void OpenFolder(fuse_req_t request, fuse_ino_t number, fuse_file_info* info) {
  Answer(request, "opendir", [&](FileSystem& fs) {
    const State state = fs.tree.Describe(fs.tree.Get(number)).state;
    if (state == State::kReplaced || state == State::kStale) throw Failure(ESTALE);
    info->fh = reinterpret_cast<std::uint64_t>(new FolderHandle);
    fuse_reply_open(request, info);
  });
}

void ReadFolder(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                fuse_file_info* info) {
  Answer(request, "readdir", [&](FileSystem& fs) {
    const NodePtr folder = fs.tree.Get(number);
    auto& [names, listed] = HandleOf<FolderHandle>(info);
    if (offset == 0 || !listed) names = fs.catalog.List(folder);
    listed = true;
    // What the kernel refers to has to be kept, so when memory is short it gets only names.
    const bool refer = !fs.tree.IsFull();
    std::string reply(size, '\0');
    std::size_t used = 0;
    for (off_t place = offset; place >= 0 && place < std::ssize(names) + 2; ++place) {
      const char* name = place == 0 ? "." : place == 1 ? ".." : names[place - 2].c_str();
      NodePtr node = place >= 2 ? fs.tree.Child(folder, name) : folder;
      if (!node) continue;
      if (const NodePtr parent = place == 1 ? fs.tree.PlaceOf(folder).first : nullptr)
        node = parent;
      if (used + fuse_add_direntry_plus(request, nullptr, 0, name, nullptr, 0) > size) break;
      const fuse_entry_param entry =
          place >= 2 && refer
              ? EntryOf(fs, node)
              : fuse_entry_param{.attr = StatOf(fs.resources.settings, fs.tree.Describe(node))};
      used += fuse_add_direntry_plus(request, &reply[used], size - used, name, &entry, place + 1);
    }
    fuse_reply_buf(request, reply.data(), used);
  });
}

void ReleaseFolder(fuse_req_t request, fuse_ino_t /*number*/, fuse_file_info* info) {
  delete &HandleOf<FolderHandle>(info);
  fuse_reply_err(request, 0);
}

// A bucket has no size, and programs refuse to write where they see no room.
void DescribeSpace(fuse_req_t request, fuse_ino_t /*number*/) {
  struct statvfs space = {};
  space.f_bsize = space.f_frsize = 128 * kKiB;
  space.f_blocks = space.f_bfree = space.f_bavail = kMiB * kGiB / space.f_frsize;
  space.f_files = space.f_ffree = space.f_favail = kMiB * kGiB;
  space.f_namemax = 1024;
  fuse_reply_statfs(request, &space);
}

}  // namespace

const fuse_lowlevel_ops& Operations() {
  static constexpr fuse_lowlevel_ops kOperations = {
      .init = Init,
      .lookup = Lookup,
      .forget = Forget,
      .getattr = GetAttributes,
      .setattr = SetAttributes,
      .readlink = ReadLink,
      .mknod = MakeNode,
      .mkdir = MakeFolder,
      .unlink = Unlink,
      .rmdir = RemoveFolder,
      .symlink = MakeLink,
      .rename = Rename,
      .link = HardLink,
      .open = Open,
      .read = Read,
      .write = Write,
      .flush = Flush,
      .release = Release,
      .fsync = Sync,
      .opendir = OpenFolder,
      .releasedir = ReleaseFolder,
      .statfs = DescribeSpace,
      .create = Create,
      .fallocate = Allocate,
      .readdirplus = ReadFolder,
  };
  return kOperations;
}

}  // namespace joist::mount
