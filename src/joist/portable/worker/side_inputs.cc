#include "joist/portable/worker/side_inputs.h"

#include "joist/exec/value_log.h"

namespace joist::portable {
namespace {

constexpr std::size_t kMostCachedWindows = 64;

}  // namespace

std::shared_ptr<const void> FetchSideInput(const StagePlan& plan, const StagePlan::Side& side,
                                           Window window, RunnerState& runner,
                                           exec::BlockStore& blocks) {
  const SideInput& input = plan.steps[side.step].side_inputs[side.index];
  const Collection& collection = *input.collection;
  // Runners do not say which pane a value is from, but give the panes in order.
  const bool last_only = input.latest_pane_only && !collection.bounded &&
                         collection.windowing.triggering != Triggering();
  exec::ValueLog values;
  std::string buffer;
  const auto consume = [&](ByteReader& in) {
    for (ValueCodec::Parts parts; TryRead(in, [&] { parts = side.codec.Parse(in); });) {
      if (last_only) values = {};
      values.Append(side.codec.Encoded(parts, buffer), blocks);
    }
  };
  ByteWriter encoded;
  WriteWindow(window, collection.windowing.fn.is_global(), encoded);
  Reassembler pages;
  runner.Get({StateAddress::kSideInput, plan.ids[side.step].transform, SideTag(side.index),
              encoded.view()},
             [&](std::string_view page) { pages.Add(page, consume); });
  pages.Finish(consume);
  return input.build(values.Snapshot(collection.schema));
}

std::shared_ptr<const void> SideCache::Get(
    Window window, const std::function<std::shared_ptr<const void>()>& fetch) {
  const std::scoped_lock lock(mutex_);
  for (const auto& cached : windows_) {
    if (cached.key == window) return cached.value;
  }
  if (windows_.size() == kMostCachedWindows) windows_.pop_front();
  return windows_.emplace_back(window, fetch()).value;
}

void SideCache::Clear() {
  const std::scoped_lock lock(mutex_);
  windows_.clear();
}

}  // namespace joist::portable
