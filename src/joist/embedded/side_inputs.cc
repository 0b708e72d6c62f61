#include "joist/embedded/side_inputs.h"

#include <algorithm>
#include <utility>

namespace joist::embedded {

void SideStore::Update(Timestamp watermark) {
  const RecordBlocks arrived = std::move(inbox_.Take().front());
  if (!arrived.empty() || watermark != watermark_) ++version_;
  watermark_ = watermark;
  ForEachRecord(arrived, [&](std::string_view key, std::string_view value) {
    const Meta meta = MetaOf(key);
    Contents& contents = windows_[meta.window];
    if (link().side->latest_pane_only && meta.pane.index > 0) contents.values = {};
    contents.values.Append(value, resources_.blocks);
    contents.built.reset();
  });
}

void SideStore::Expire(Timestamp main_watermark) {
  const Windowing& main = link().consumer->inputs[0]->windowing;
  while (!windows_.empty() && main.Expiry(windows_.begin()->first) <= main_watermark) {
    windows_.erase(windows_.begin());
  }
}

bool SideStore::IsReady(Window main_window) const {
  const Collection& collection = inbox_.collection();
  const Window window = collection.windowing.fn.SideWindow(main_window);
  const bool fires_early =
      !collection.bounded && collection.windowing.triggering.trigger != Trigger();
  return watermark_ >= window.end || (fires_early && windows_.contains(window));
}

std::shared_ptr<const void> SideStore::Read(Window window) {
  const std::scoped_lock lock(mutex_);
  const auto found = windows_.find(window);
  if (found == windows_.end()) return link().side->build({});
  Contents& contents = found->second;
  if (!contents.built) {
    contents.built = link().side->build(contents.values.Snapshot(inbox_.collection().schema));
  }
  return contents.built;
}

std::vector<RecordBlocks> SideGate::Pass(std::vector<RecordBlocks> partitions) {
  const auto ready = [&](Window window) {
    return std::ranges::all_of(sides_,
                               [&](const SideStore* side) { return side->IsReady(window); });
  };
  if (sides_.empty()) return partitions;

  held_.resize(partitions.size());
  std::size_t versions = 0;
  for (const SideStore* side : sides_) versions += side->version();
  if (std::exchange(seen_versions_, versions) != versions) {
    hold_ = Timestamp::Max();
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      partitions[i].insert_range(partitions[i].begin(), std::exchange(held_[i], {}));
    }
  }

  for (std::size_t i = 0; i < partitions.size(); ++i) {
    // Block by block, so that elements that were apart stay apart.
    for (const RecordBlock& block : std::exchange(partitions[i], {})) {
      bool all_ready = true;
      ForEachRecord(RecordBlocks{block}, [&](std::string_view key, std::string_view) {
        all_ready = all_ready && ready(MetaOf(key).window);
      });
      if (all_ready) {
        partitions[i].push_back(block);
        continue;
      }
      RecordWriter sorted(resources_.blocks, 2, resources_.buffer_bytes());
      ForEachRecord(RecordBlocks{block}, [&](std::string_view key, std::string_view value) {
        const Meta meta = MetaOf(key);
        const bool waits = !ready(meta.window);
        if (waits) hold_ = std::min(hold_, meta.timestamp);
        sorted.Add(waits ? 1 : 0, key, value);
      });
      const std::vector<RecordBlocks> parts = sorted.Finish();
      partitions[i].append_range(parts[0]);
      held_[i].append_range(parts[1]);
    }
  }
  return partitions;
}

}  // namespace joist::embedded
