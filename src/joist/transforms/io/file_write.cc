#include "joist/transforms/io/file_write.h"

#include <optional>
#include <vector>

#include "joist/base/units.h"
#include "joist/exec/column_receiver.h"
#include "joist/formats/row_block.h"

namespace joist::internal {
namespace {

// Takes all fields of its rows, whether they come as Rows or as columns.
class RowsOperator : public exec::Operator, public exec::ColumnReceiver {
 public:
  using Operator::Operator;

  FieldMask Reads() final { return FieldMask(step().inputs[0]->schema.size(), true); }

  void ReceiveColumns(const ColumnBatch& batch, const Meta& meta) final {
    const exec::Run run{.meta = meta};
    given_ = &batch;
    Receive({no_rows_, {&run, 1}});
  }

 private:
  virtual void TakeRow(const Row& row) = 0;
  virtual void TakeColumns(const ColumnBatch& batch) = 0;

  void Process(const exec::Delivery& delivery, std::size_t end) final {
    if (given_ != nullptr) return TakeColumns(*std::exchange(given_, nullptr));
    for (const Row* rows = Batch<Row>::ItemsOf(delivery.batch); cursor_ < end; ++cursor_) {
      TakeRow(rows[cursor_]);
    }
  }

  const ColumnBatch* given_ = nullptr;
  Batch<Row> no_rows_{0};
};

template <typename Derived>
std::unique_ptr<exec::Operator> MakeOperator(const Step& step, exec::Host& host) {
  return std::make_unique<Derived>(step, host);
}

// WriteBundleFn for Rows and their columns. The step's `fn` is the Sink.
class WriteOperator final : public RowsOperator {
 public:
  using RowsOperator::RowsOperator;

 private:
  ShardFile& file() {
    return file_ ? *file_ : file_.emplace(*static_cast<const Sink*>(step().fn.get()));
  }

  void TakeRow(const Row& row) override { file().Write(row); }
  void TakeColumns(const ColumnBatch& batch) override { file().Write(batch); }

  void OnPhase(Phase phase) override {
    if (phase != Phase::kFinishBundle || !file_) return;
    Output<WrittenShard>(output(0))({.path = file_->Finish()});
    file_.reset();
  }

  std::optional<ShardFile> file_;
};

using ShardBlock = KV<std::int64_t, Bytes>;

// AssignShardFn that gives a block of rows at a time. The step's `fn` is the number of shards.
class DealOperator final : public RowsOperator {
 public:
  DealOperator(const Step& step, exec::Host& host)
      : RowsOperator(step, host),
        schema_(step.inputs[0]->schema),
        blocks_(*static_cast<const std::size_t*>(step.fn.get())),
        full_(std::min<std::size_t>(2 * kMiB / blocks_.size(), 32 * kKiB)) {}

 private:
  void TakeRow(const Row& row) override {
    formats::PackRow(row, schema_, blocks_[shard_]);
    EndRow();
  }

  void TakeColumns(const ColumnBatch& batch) override {
    for (const ColumnBatch::Position position : batch.rows) {
      formats::PackRow(batch, position, schema_, blocks_[shard_]);
      EndRow();
    }
  }

  void EndRow() {
    if (blocks_[shard_].size() >= full_) Seal(shard_);
    if (++shard_ == blocks_.size()) shard_ = 0;
  }

  void Seal(std::size_t shard) {
    ByteWriter& block = blocks_[shard];
    if (block.size() == 0) return;
    Output<ShardBlock> out(output(0));
    out.Slot().key = static_cast<std::int64_t>(shard);
    out.Slot().value.assign(block.view());
    out.Commit();
    block.Clear();
    // Or large rows would leave a large buffer for every shard.
    if (block.capacity() > 2 * full_ + kKiB) block = ByteWriter();
  }

  void OnPhase(Phase phase) override {
    if (phase != Phase::kFinishBundle) return;
    for (std::size_t shard = 0; shard < blocks_.size(); ++shard) Seal(shard);
  }

  Schema schema_;
  std::vector<ByteWriter> blocks_;
  std::size_t full_;
  std::size_t shard_ = 0;
};

// WriteGroupFn for such blocks.
struct WriteBlocksFn {
  void Process(const KV<std::int64_t, Iterable<Bytes>>& group, Output<WrittenShard>& out,
               Context& context) const {
    ShardFile file(*sink);
    formats::RowUnpacker unpacker(sink->schema);
    for (const std::string_view block : Iterable<std::string_view>(group.value.encoded())) {
      context.ThrowIfCancelled();
      for (ByteReader in(block); !in.empty();) file.Write(unpacker.Take(in));
    }
    out({file.Finish(), ShardNames::Label(context.window(), context.pane()), group.key, count});
  }

  std::shared_ptr<const Sink> sink;
  std::int64_t count;
};

PCollection<ShardBlock> Deal(const PCollection<Row>& input, std::int64_t count) {
  const Pipeline::Scope scope(input.pipeline(), "AssignShards");
  const Step& step = input.pipeline().AddStep({.inputs = {input.collection()},
                                               .fn = std::make_shared<std::size_t>(count),
                                               .make_operator = MakeOperator<DealOperator>},
                                              {ElementType::Of<ShardBlock>()});
  return PCollection<ShardBlock>(step.outputs[0]);
}

}  // namespace

PCollection<WrittenShard> WriteBundles(const PCollection<Row>& input,
                                       const std::shared_ptr<const Sink>& sink) {
  const Step& step = input.pipeline().AddStep(
      {.inputs = {input.collection()}, .fn = sink, .make_operator = MakeOperator<WriteOperator>},
      {ElementType::Of<WrittenShard>()});
  return PCollection<WrittenShard>(step.outputs[0]);
}

PCollection<WrittenShard> WriteShards(const PCollection<Row>& input,
                                      const std::shared_ptr<const Sink>& sink, std::int64_t count) {
  // Windows and triggers act on each row, and a block needs a declared schema.
  if (!input.bounded() || input.windowing() != Windowing() || input.schema().size() == 0) {
    return WriteShards<Row>(input, sink, count);
  }
  return ApplyDoFn(Deal(input, count) | GroupByKey(), WriteBlocksFn{sink, count});
}

template PCollection<std::string> ExpandWrite(const PCollection<std::string>&, const std::string&,
                                              const ShardOptions&, const SinkFormat&);
template PCollection<std::string> ExpandWrite(const PCollection<Row>&, const std::string&,
                                              const ShardOptions&, const SinkFormat&);

}  // namespace joist::internal
