#include "joist/transforms/rows/reshuffle_rows.h"

#include <memory>

#include "joist/base/units.h"
#include "joist/formats/row_block.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/core/reshuffle.h"
#include "joist/transforms/rows/column_operator.h"

namespace joist::rows {
namespace {

// A block never spans two batches, so its rows have one timestamp, window and pane.
class PackOperator final : public ColumnOperator<exec::Operator> {
 public:
  struct Plan {
    Schema schema;
  };

  PackOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, /*keep_errors=*/false), plan_(plan), out_(output(0)) {}

 private:
  void MarkReads(FieldMask& reads) override { reads.assign(reads.size(), true); }

  void Take(const ColumnBatch& batch) override {
    for (const ColumnBatch::Position position : batch.rows) {
      formats::PackRow(batch, position, plan_.schema, block_);
      // Blocks start with one row and grow, so that a few costly rows still reach every thread.
      if (++held_ > seen_++ / 1024 || block_.size() >= 32 * kKiB) Seal();
    }
    if (held_ > 0) Seal();
  }

  void Seal() {
    out_.Slot().assign(block_.view());
    out_.Commit();
    block_.Clear();
    held_ = 0;
  }

  const Plan& plan_;
  Output<Bytes> out_;
  ByteWriter block_;
  std::size_t held_ = 0;
  std::size_t seen_ = 0;
};

struct UnpackFn {
  struct Work {
    Work(exec::Emitter& emitter, Schema schema) : unpacker(schema), out(emitter, schema) {}

    formats::RowUnpacker unpacker;
    ColumnOutput out;
  };

  void Process(const Bytes& block, Output<Row>& out) {
    if (!work) work = std::make_shared<Work>(out.emitter(), schema);
    for (ByteReader in(block); !in.empty();) work->out.Emit(work->unpacker.Take(in));
  }

  Schema schema;
  std::shared_ptr<Work> work;  // Null until it runs, so copies share none.
};

PCollection<Bytes> Pack(const PCollection<Row>& input) {
  const Pipeline::Scope scope(input.pipeline(), "Pack");
  const Step step{.inputs = {input.collection()},
                  .fn = std::make_shared<PackOperator::Plan>(input.schema()),
                  .make_operator = MakeFromPlan<PackOperator>};
  return PCollection<Bytes>(input.pipeline().AddStep(step, {ElementType::Of<Bytes>()}).outputs[0]);
}

}  // namespace

PCollection<Row> ReshuffleRows(const PCollection<Row>& input) {
  const Schema schema = input.schema();
  // In a stream, how many rows have passed says nothing of how many are to be spread now.
  if (schema.size() == 0 || !input.bounded()) return input | Reshuffle();
  return (Pack(input) | Reshuffle() | ParDo(UnpackFn{schema}).Named("Unpack")).WithSchema(schema);
}

}  // namespace joist::rows
