#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "joist/embedded/inbox.h"
#include "joist/exec/value_log.h"

namespace joist::embedded {

// The values of one side input, by window. Read() is thread-safe; the rest is called while no
// bundle runs.
class SideStore {
 public:
  SideStore(Inbox& inbox, Resources& resources) : inbox_(inbox), resources_(resources) {}

  const Link& link() const { return inbox_.link(); }

  // Takes in what has arrived. `watermark` is that of the side input.
  void Update(Timestamp watermark);
  // Drops the windows that no element behind this watermark of the main input may still need.
  void Expire(Timestamp main_watermark);

  bool IsReady(Window main_window) const;
  // Changes whenever IsReady may have.
  std::size_t version() const { return version_; }
  std::shared_ptr<const void> Read(Window window);

 private:
  struct Contents {
    exec::ValueLog values;
    std::shared_ptr<const void> built;
  };

  Inbox& inbox_;
  Resources& resources_;
  Timestamp watermark_ = Timestamp::Min();
  std::size_t version_ = 0;
  std::mutex mutex_;
  std::map<Window, Contents> windows_;
};

// Holds back the elements of a step whose side inputs are not ready in their windows.
class SideGate {
 public:
  SideGate(std::vector<const SideStore*> sides, Resources& resources)
      : sides_(std::move(sides)), resources_(resources) {}

  // Takes new records of elements, and gives those, new or old, that may go on.
  std::vector<RecordBlocks> Pass(std::vector<RecordBlocks> partitions);
  // The earliest timestamp held back.
  Timestamp hold() const { return hold_; }

 private:
  std::vector<const SideStore*> sides_;
  Resources& resources_;
  std::vector<RecordBlocks> held_;
  std::size_t seen_versions_ = 0;
  Timestamp hold_ = Timestamp::Max();
};

}  // namespace joist::embedded
