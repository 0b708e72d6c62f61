#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "joist/embedded/plan.h"
#include "joist/embedded/records.h"
#include "joist/embedded/resources.h"
#include "joist/exec/emitter.h"

namespace joist::embedded {

// The records that committed bundles have sent over a link. Thread-safe.
class Inbox {
 public:
  enum class Layout {
    kElements,       // In one partition, in order.
    kSingles,        // The same, with a block for each.
    kKeyedElements,  // Partitioned by key.
    kGroups,         // Partitioned by key, which is the record's key too.
  };

  Inbox(const Link& link, const Resources& resources);

  const Link& link() const { return link_; }
  const Collection& collection() const { return *link_.collection; }
  Layout layout() const { return layout_; }
  std::size_t partitions() const { return partitions_; }

  void Add(std::vector<RecordBlocks> partitions);
  // The blocks of each partition since the last call.
  std::vector<RecordBlocks> Take();

 private:
  const Link& link_;
  Layout layout_;
  std::size_t partitions_;
  std::mutex mutex_;
  std::vector<RecordBlocks> blocks_;
};

// Encodes what a bundle sends to an inbox, and holds it back until the bundle commits. That is why
// a retry never doubles output.
class InboxWriter final : public exec::Receiver {
 public:
  InboxWriter(Inbox& inbox, exec::BlockStore& store, std::size_t buffer_bytes);

  void Receive(const exec::Delivery& delivery) override;
  // Finishing may fail; committing cannot, so a bundle commits to all its inboxes or to none.
  void Finish() { finished_ = records_.Finish(); }
  void Commit() { inbox_.Add(std::move(finished_)); }

 private:
  void WriteElements(const AnyBatch& batch, const exec::Run& run);
  void WriteGroups(const AnyBatch& batch, const exec::Run& run);

  Inbox& inbox_;
  RecordWriter records_;
  std::vector<RecordBlocks> finished_;
  ByteWriter key_;
  ByteWriter value_;
  std::size_t written_ = 0;
};

}  // namespace joist::embedded
