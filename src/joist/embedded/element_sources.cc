// The sources that give a stage plain elements.

#include <algorithm>
#include <span>
#include <utility>

#include "joist/base/units.h"
#include "joist/embedded/source.h"

namespace joist::embedded {
namespace {

constexpr std::size_t kLargeElementBytes = 256 * kKiB;

class BlockWork final : public Work {
 public:
  BlockWork(RecordBlock block, Schema schema) : block_(std::move(block)), schema_(schema) {}

  void Feed(exec::StageInstance& stage) override {
    std::string buffer;
    std::optional<std::string_view> current;
    ForEachRecord(block_.bytes->Read(buffer), [&](std::string_view key, std::string_view value) {
      if (std::exchange(current, key) != key) stage.input().SetMeta(MetaOf(key));
      FeedElement(stage.input(), value, schema_);
    });
    stage.input().Flush();
  }

 private:
  RecordBlock block_;
  Schema schema_;
};

class TimestampedWork final : public Work {
 public:
  using Elements = std::vector<KV<Timestamp, std::string>>;

  explicit TimestampedWork(Elements elements) : elements_(std::move(elements)) {}

  void Feed(exec::StageInstance& stage) override {
    for (const auto& [timestamp, encoded] : elements_) {
      stage.input().SetMeta({.timestamp = timestamp});
      FeedElement(stage.input(), encoded, Schema());
    }
    stage.input().Flush();
  }

 private:
  Elements elements_;
};

Works OneWork(TimestampedWork::Elements elements) {
  Works works;
  works.push_back(std::make_unique<TimestampedWork>(std::move(elements)));
  return works;
}

class ImpulseSource final : public Source {
 public:
  Works Take(Timestamp) override { return OneWork({{Timestamp::Min(), Encode(std::string())}}); }
  Timestamp hold() const override { return Timestamp::Max(); }
};

// One event a round, so the whole pipeline has seen each before the next.
class TestStreamSource final : public Source {
 public:
  TestStreamSource(const Step& step, Resources& resources)
      : events_(step.events), resources_(resources) {
    resources.test_time = Timestamp();
  }

  Works Take(Timestamp) override {
    if (events_.empty() || resources_.draining) {
      watermark_ = Timestamp::Max();
      return {};
    }
    const TestEvent& event = events_.front();
    events_ = events_.subspan(1);
    if (event.kind == TestEvent::kWatermark) watermark_ = event.watermark;
    resources_.test_time = *resources_.test_time + event.elapsed;
    return OneWork(event.elements);
  }
  Timestamp hold() const override { return watermark_; }

 private:
  std::span<const TestEvent> events_;
  Resources& resources_;
  Timestamp watermark_ = Timestamp::Min();
};

class ElementSource final : public Source {
 public:
  ElementSource(Inbox& inbox, SideGate gate, Resources& resources)
      : inbox_(inbox), gate_(std::move(gate)), resources_(resources) {}

  Works Take(Timestamp) override {
    const Step& step = *inbox_.link().consumer;
    RecordBlocks blocks = std::move(gate_.Pass(inbox_.Take()).front());
    if (step.unbounded && resources_.draining) waiting_.clear();
    blocks.append_range(TakeDueResiduals());

    Works works;
    for (RecordBlock& block : blocks) {
      const bool alone = step.bundle_per_element || block.bytes->size() >= kLargeElementBytes;
      works.push_back(std::make_unique<BlockWork>(std::move(block), inbox_.collection().schema));
      works.back()->alone = alone;
    }
    return works;
  }

  void Defer(std::vector<exec::Residual>&& residuals) override {
    for (exec::Residual& residual : residuals) {
      waiting_.push_back({Timestamp::Now() + residual.delay, std::move(residual)});
    }
  }

  Timestamp hold() const override {
    Timestamp hold = gate_.hold();
    for (const auto& [due, residual] : waiting_) {
      // Never Max(), which would end the stage.
      hold = std::min({hold, std::max(residual.watermark, residual.meta.timestamp),
                       Timestamp::Max() - Millis(1)});
    }
    return hold;
  }

 private:
  RecordBlocks TakeDueResiduals() {
    RecordWriter writer(resources_.blocks, 1, 0);
    std::erase_if(waiting_, [&, now = Timestamp::Now()](const auto& waiting) {
      if (waiting.key > now) return false;
      writer.Add(0, MetaKey(waiting.value.meta), waiting.value.element);
      writer.Seal(0);
      return true;
    });
    return std::move(writer.Finish().front());
  }

  Inbox& inbox_;
  SideGate gate_;
  Resources& resources_;
  std::vector<KV<Timestamp, exec::Residual>> waiting_;  // With the time at which each is due.
};

}  // namespace

void FeedElement(exec::Emitter& input, std::string_view encoded, Schema schema) {
  ByteReader in(encoded, schema);
  input.batch().Decode(input.size(), in);
  input.Commit(encoded.size());
}

void FeedGroup(exec::Emitter& input, std::string_view key, const EncodedValues& values) {
  input.batch().DecodeGroup(input.size(), ByteReader(key), values);
  input.Commit(key.size());
}

std::unique_ptr<Source> MakeImpulseSource() { return std::make_unique<ImpulseSource>(); }

std::unique_ptr<Source> MakeTestStreamSource(const Step& step, Resources& resources) {
  return std::make_unique<TestStreamSource>(step, resources);
}

std::unique_ptr<Source> MakeElementSource(Inbox& inbox, SideGate gate, Resources& resources) {
  return std::make_unique<ElementSource>(inbox, std::move(gate), resources);
}

}  // namespace joist::embedded
