// GroupByKey on an unbounded collection.

#include <algorithm>
#include <deque>
#include <exception>
#include <functional>
#include <utility>

#include "joist/embedded/open_windows.h"
#include "joist/embedded/source.h"

namespace joist::embedded {
namespace {

// The triggers run once. A retry gets the same panes, or the same error, so nothing is rolled back.
class PaneWork final : public Work {
 public:
  explicit PaneWork(std::function<std::vector<FiredPane>()> advance)
      : advance_(std::move(advance)) {}

  void Feed(exec::StageInstance& stage) override {
    try {
      if (advance_) panes_ = std::exchange(advance_, nullptr)();
    } catch (...) {
      error_ = std::current_exception();
    }
    if (error_) std::rethrow_exception(error_);
    for (const FiredPane& pane : panes_) {
      stage.input().SetMeta(pane.meta);
      FeedGroup(stage.input(), pane.key, pane.values);
    }
    stage.input().Release();
  }

 private:
  std::function<std::vector<FiredPane>()> advance_;
  std::vector<FiredPane> panes_;
  std::exception_ptr error_;
};

class PaneSource final : public Source {
 public:
  PaneSource(Inbox& inbox, Resources& resources) : inbox_(inbox), resources_(resources) {
    for (std::size_t i = 0; i < inbox.partitions(); ++i) {
      partitions_.emplace_back(*inbox.link().consumer, resources);
    }
  }

  Works Take(Timestamp watermark) override {
    const Timestamp before = std::exchange(watermark_, watermark);
    const Timestamp now = resources_.processing_time();
    std::vector<RecordBlocks> arrived = inbox_.Take();
    Works works;
    for (std::size_t i = 0; i < arrived.size(); ++i) {
      OpenWindows& windows = partitions_[i];
      if (arrived[i].empty() && !windows.IsDue(watermark, now)) continue;
      works.push_back(std::make_unique<PaneWork>([=, &windows, records = std::move(arrived[i])] {
        return windows.Advance(records, before, watermark, now);
      }));
    }
    return works;
  }

  // A window that has not ended needs no hold: its pane's timestamp is its last instant, and the
  // pane reaches the next stage before the watermark that fired it does.
  Timestamp hold() const override {
    Timestamp hold = Timestamp::Max();
    for (const OpenWindows& windows : partitions_) hold = std::min(hold, windows.hold());
    return hold;
  }

 private:
  Inbox& inbox_;
  Resources& resources_;
  std::deque<OpenWindows> partitions_;
  Timestamp watermark_ = Timestamp::Min();
};

}  // namespace

std::unique_ptr<Source> MakePaneSource(Inbox& inbox, Resources& resources) {
  return std::make_unique<PaneSource>(inbox, resources);
}

}  // namespace joist::embedded
