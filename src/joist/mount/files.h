#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "joist/mount/open_file.h"
#include "joist/mount/prefetcher.h"
#include "joist/mount/process.h"

namespace joist::mount {

// One open() of a file. Its descriptors may be duplicated and inherited.
struct Handle {
  std::shared_ptr<OpenFile> file;
  bool writes = false;
  pid_t opener = 0;
  int backing = 0;      // When not zero, the kernel reads this file of the cache by itself.
  bool direct = false;  // It goes around the kernel's page cache.

  std::atomic<bool> has_read = false;
  std::atomic<bool> closed_by_opener = false;
  std::atomic<std::uint64_t> last_writer = 0;  // Its thread in the upper half, and its process.
};

// The files that are open, and the decision of which close stores one. Thread-safe.
class Files {
 public:
  // What the kernel offers.
  struct Kernel {
    dev_t device = 0;
    bool coherent_direct_io = false;
  };
  // Registers a descriptor for passthrough, giving zero if that is not permitted, and ends that.
  using OpenBacking = std::function<int(int descriptor)>;
  using CloseBacking = std::function<void(int backing)>;

  Files(Resources& resources, Tree& tree)
      : resources_(resources), tree_(tree), prefetcher_(resources, tree) {}

  Kernel kernel;  // Set before the first request.

  // `flags` are open()'s, with O_CREAT for a node that has just been made. `thread` is the caller.
  // The handle lives until Release().
  Handle& Open(const NodePtr& node, int flags, pid_t thread, const OpenBacking& open_backing);
  void Read(Handle& handle, std::uint64_t offset, std::size_t size,
            const std::function<void(const std::vector<Slice>&)>& reply);
  // There is no `thread` when the kernel writes the pages of a mapping.
  void Write(Handle& handle, std::uint64_t offset, std::string_view bytes,
             std::optional<pid_t> thread);
  // One of the handle's descriptors is being closed.
  void Flush(Handle& handle, pid_t thread);
  void Release(Handle& handle, const CloseBacking& close_backing);
  // By name. Stores the file, unless somebody is writing it.
  void Truncate(const NodePtr& node, std::uint64_t size, pid_t thread);

  // The node's contents, opened if they are not yet.
  std::shared_ptr<OpenFile> Hold(const NodePtr& node);
  bool IsOpen(const NodePtr& node);
  std::vector<std::shared_ptr<OpenFile>> AllOpen();

  // Frees what was read ahead for nobody. `pressed` when memory is short.
  void Tidy(bool pressed);
  // When no more requests come.
  void CloseAll();

 private:
  struct Opened {
    std::weak_ptr<OpenFile> file;
    std::list<Handle> handles;
  };

  std::shared_ptr<OpenFile> HoldLocked(const NodePtr& node);
  bool HasMoreDescriptors(Handle& handle, pid_t thread, const Process& closer,
                          std::set<pid_t> changers);

  Resources& resources_;
  Tree& tree_;
  Prefetcher prefetcher_;
  std::once_flag warned_of_unseen_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Opened> opened_;  // By the node's number.
};

}  // namespace joist::mount
