// The elements and timers of a stateful step.

#include <algorithm>
#include <deque>
#include <utility>

#include "joist/embedded/source.h"
#include "joist/embedded/state_table.h"

namespace joist::embedded {
namespace {

struct Round {
  Timestamp before;  // The watermark while the elements arrived.
  Timestamp watermark;
  Timestamp now;
};

class StateWork final : public Work {
 public:
  StateWork(const Inbox& inbox, Resources& resources, StateTable& table, RecordBlocks blocks,
            Round round)
      : inbox_(inbox),
        resources_(resources),
        table_(table),
        blocks_(std::move(blocks)),
        round_(round) {
    // Then a batch job holds the state of only one partition for each thread.
    alone = round.watermark == Timestamp::Max();
  }

  void Feed(exec::StageInstance& stage) override {
    dropped_ = 0;
    for (const RecordBlock& block : blocks_) FeedElements(block, stage.input());
    while (const auto due = table_.TakeTimer(round_.watermark, round_.now)) {
      stage.FireTimer(due->key, due->window, due->timer);
      if (due->timer.domain == Timer::kWindowExpiration) table_.Expire();
    }
  }

  exec::StateStore* state() override { return &table_; }
  void Commit() override {
    table_.Commit();
    if (dropped_ > 0)
      resources_.metrics.Count(inbox_.link().consumer->name, kDroppedLate, dropped_);
  }
  void Abort() override { table_.Rollback(); }

 private:
  void FeedElements(const RecordBlock& block, exec::Emitter& input) {
    const Collection& collection = inbox_.collection();
    std::string buffer;
    ForEachRecord(block.bytes->Read(buffer), [&](std::string_view key, std::string_view value) {
      const Meta meta = MetaOf(key);
      if (collection.windowing.Expiry(meta.window) <= round_.before) {
        ++dropped_;
        return;
      }
      input.SetMeta(meta);
      FeedElement(input, value, collection.schema);
    });
    input.Flush();
  }

  const Inbox& inbox_;
  Resources& resources_;
  StateTable& table_;
  RecordBlocks blocks_;
  Round round_;
  std::int64_t dropped_ = 0;
};

class StateSource final : public Source {
 public:
  StateSource(Inbox& inbox, SideGate gate, Resources& resources)
      : inbox_(inbox), gate_(std::move(gate)), resources_(resources) {
    for (std::size_t i = 0; i < inbox.partitions(); ++i) {
      tables_.emplace_back(inbox.collection().windowing, resources);
    }
  }

  Works Take(Timestamp watermark) override {
    std::vector<RecordBlocks> arrived = gate_.Pass(inbox_.Take());
    // Elements that wait for a side input must find their window still open.
    const Round round{watermark_, std::max(watermark_, std::min(watermark, gate_.hold())),
                      resources_.processing_time()};
    watermark_ = round.watermark;
    Works works;
    for (std::size_t i = 0; i < arrived.size(); ++i) {
      if (arrived[i].empty() && !tables_[i].IsDue(round.watermark, round.now)) continue;
      works.push_back(std::make_unique<StateWork>(inbox_, resources_, tables_[i],
                                                  std::move(arrived[i]), round));
    }
    return works;
  }

  Timestamp hold() const override {
    Timestamp hold = gate_.hold();
    for (const StateTable& table : tables_) hold = std::min(hold, table.hold());
    return hold;
  }

 private:
  Inbox& inbox_;
  SideGate gate_;
  Resources& resources_;
  std::deque<StateTable> tables_;
  Timestamp watermark_ = Timestamp::Min();
};

}  // namespace

std::unique_ptr<Source> MakeStateSource(Inbox& inbox, SideGate gate, Resources& resources) {
  return std::make_unique<StateSource>(inbox, std::move(gate), resources);
}

}  // namespace joist::embedded
