#include "joist/embedded/inbox.h"

#include <utility>

#include "joist/base/units.h"

namespace joist::embedded {
namespace {

using enum Inbox::Layout;

Inbox::Layout LayoutOf(const Link& link) {
  const Step& step = *link.consumer;
  if (link.side != nullptr) return kElements;
  if (step.kind == Step::kGroupByKey) return kGroups;
  if (step.kind == Step::kStatefulParDo) return kKeyedElements;
  return step.kind == Step::kSplittableParDo || step.bundle_per_element ? kSingles : kElements;
}

// Elements that each make a bundle stand for much work, beside which reading them back is free.
std::size_t MemoryCap(const Inbox& inbox) {
  return inbox.link().consumer->bundle_per_element ? 4 * kMiB : SIZE_MAX;
}

}  // namespace

Inbox::Inbox(const Link& link, const Resources& resources)
    : link_(link),
      layout_(LayoutOf(link)),
      partitions_(layout_ == kGroups || layout_ == kKeyedElements ? resources.partitions() : 1),
      blocks_(partitions_) {}

void Inbox::Add(std::vector<RecordBlocks> partitions) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < partitions_; ++i) {
    for (RecordBlock& block : partitions[i]) blocks_[i].push_back(std::move(block));
  }
}

std::vector<RecordBlocks> Inbox::Take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(blocks_, std::vector<RecordBlocks>(partitions_));
}

InboxWriter::InboxWriter(Inbox& inbox, exec::BlockStore& store, std::size_t buffer_bytes)
    : inbox_(inbox), records_(store, inbox.partitions(), buffer_bytes, MemoryCap(inbox)) {
  key_.is_key = true;
  value_.schema = inbox.collection().schema;
}

void InboxWriter::Receive(const exec::Delivery& delivery) {
  for (const exec::Run& run : delivery.runs) {
    if (inbox_.layout() == kGroups) {
      WriteGroups(delivery.batch, run);
    } else {
      WriteElements(delivery.batch, run);
    }
  }
}

void InboxWriter::WriteElements(const AnyBatch& batch, const exec::Run& run) {
  const std::string meta = MetaKey(run.meta);
  for (std::size_t i = run.begin; i < run.end; ++i) {
    value_.Clear();
    batch.Encode(i, value_);
    if (inbox_.layout() == kKeyedElements) {
      key_.Clear();
      batch.EncodeKey(i, key_);
      records_.Add(PartitionOf(key_.view(), inbox_.partitions()), meta, value_.view());
      continue;
    }
    records_.Add(0, meta, value_.view());
    // Blocks start small and grow, so that a few costly elements still reach every thread.
    if (inbox_.layout() == kSingles || records_.unsealed(0) > written_++ / 64) records_.Seal(0);
  }
}

void InboxWriter::WriteGroups(const AnyBatch& batch, const exec::Run& run) {
  const Collection& collection = inbox_.collection();
  const bool windowed = !collection.windowing.fn.is_global() || !collection.bounded;
  const bool merges = collection.windowing.merges();
  for (std::size_t i = run.begin; i < run.end; ++i) {
    key_.Clear();
    value_.Clear();
    batch.EncodeKey(i, key_);
    batch.EncodeValue(i, value_);
    if (windowed) key_.Raw(WindowSuffix(run.meta.window));
    const std::string_view placed = merges ? WithoutWindow(key_.view()) : key_.view();
    records_.Add(PartitionOf(placed, inbox_.partitions()), key_.view(), value_.view());
  }
}

}  // namespace joist::embedded
