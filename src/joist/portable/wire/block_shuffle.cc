#include "joist/portable/wire/block_shuffle.h"

#include <algorithm>
#include <utility>

#include "joist/base/units.h"
#include "joist/exec/key_table.h"
#include "joist/exec/operator.h"
#include "joist/exec/output.h"
#include "joist/exec/value_log.h"
#include "joist/portable/wire/helper_steps.h"

namespace joist::portable {
namespace {

constexpr std::size_t kBuckets = 1 << 14;
// Not the seed of a KeyTable, in which a bucket's keys would then collide.
constexpr std::uint64_t kSeed = 0x6a6f697374;

class Blocks final : public exec::Operator {
 public:
  Blocks(const Step& step, exec::Host& host)
      : Operator(step, host), limit_(std::min<std::size_t>(host.table_bytes() / 4, 64 * kMiB)) {
    key_.is_key = true;
    value_.schema = step.inputs[0]->schema;
  }

 private:
  void Process(const exec::Delivery& delivery, std::size_t end) override {
    for (; cursor_ < end; ++cursor_) {
      for (ByteWriter* writer : {&key_, &value_, &record_}) writer->Clear();
      delivery.batch.EncodeKey(cursor_, key_);
      delivery.batch.EncodeValue(cursor_, value_);
      record_.Sized(key_.view());
      record_.Sized(value_.view());
      blocks_[exec::HashBytes(key_.view(), kSeed) % kBuckets] += record_.view();
      bytes_ += record_.size();
      if (bytes_ > limit_) EmitAll();
    }
  }

  void OnPhase(Phase phase) override {
    if (phase == Phase::kFinishBundle && bytes_ > 0) EmitAll();
  }

  void EmitAll() {
    Output<Packed> out(output(0));
    for (std::size_t i = 0; i < kBuckets; ++i) {
      if (!blocks_[i].empty()) out({static_cast<std::int64_t>(i), std::exchange(blocks_[i], {})});
    }
    bytes_ = 0;
  }

  const std::size_t limit_;
  ByteWriter key_;
  ByteWriter value_;
  ByteWriter record_;
  std::vector<std::string> blocks_ = std::vector<std::string>(kBuckets);
  std::size_t bytes_ = 0;
};

class GroupsOfBlocks final : public exec::Operator {
 public:
  using Operator::Operator;

 private:
  void Process(const exec::Delivery& delivery, std::size_t end) override {
    exec::Emitter& out = output(0);
    out.SetMeta({.timestamp = Window().max_timestamp(), .pane = {.timing = Pane::kOnTime}});
    for (; cursor_ < end; ++cursor_) {
      for (const std::string& block : Batch<PackedGroup>::ItemsOf(delivery.batch)[cursor_].value) {
        Add(block);
      }
      for (std::size_t i = 0; i < groups_.size(); ++i) {
        const EncodedValues values = groups_[i].Snapshot(step().outputs[0]->schema);
        out.batch().DecodeGroup(out.size(), ByteReader(table_.key(i)), values);
        out.Commit(table_.key(i).size() + values.bytes.size());
      }
      groups_.clear();
      table_.Clear();
    }
  }

  void Add(std::string_view block) {
    keys_.clear();
    values_.clear();
    for (ByteReader in(block); !in.empty();) {
      keys_.push_back(in.Sized());
      values_.push_back(in.Sized());
    }
    numbers_.resize(keys_.size());
    table_.Number(keys_, numbers_.data());
    groups_.resize(table_.size());
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      groups_[numbers_[i]].Append(values_[i], context().host().blocks());
    }
  }

  exec::KeyTable table_;
  std::vector<exec::ValueLog> groups_;
  std::vector<std::string_view> keys_;
  std::vector<std::string_view> values_;
  std::vector<std::uint32_t> numbers_;
};

}  // namespace

bool ShufflesInBlocks(const Step& step) {
  const Collection& input = *step.inputs[0];
  return input.producer->holds_table && input.bounded && input.windowing.fn.is_global();
}

std::unique_ptr<exec::Operator> MakeBlocks(const Step& step, exec::Host& host) {
  return std::make_unique<Blocks>(step, host);
}

std::unique_ptr<exec::Operator> MakeGroupsOfBlocks(const Step& step, exec::Host& host) {
  return std::make_unique<GroupsOfBlocks>(step, host);
}

}  // namespace joist::portable
