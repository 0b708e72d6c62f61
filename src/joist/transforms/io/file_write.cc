#include "joist/transforms/io/file_write.h"

#include "joist/exec/column_receiver.h"

namespace joist::internal {
namespace {

// WriteBundleFn for Rows and their columns.
class WriteOperator final : public exec::Operator, public exec::ColumnReceiver {
 public:
  static std::unique_ptr<Operator> Make(const Step& step, exec::Host& host) {
    return std::make_unique<WriteOperator>(step, host);
  }

  using Operator::Operator;

  FieldMask Reads() override { return FieldMask(sink().schema.size(), true); }

  void ReceiveColumns(const ColumnBatch& batch, const Meta& meta) override {
    const exec::Run run{.meta = meta};
    given_ = &batch;
    Receive({no_rows_, {&run, 1}});
  }

 private:
  const Sink& sink() const { return *static_cast<const Sink*>(step().fn.get()); }

  void Process(const exec::Delivery& delivery, std::size_t end) override {
    if (!file_) file_.emplace(sink());
    if (given_ != nullptr) return file_->Write(*std::exchange(given_, nullptr));
    for (const Row* rows = Batch<Row>::ItemsOf(delivery.batch); cursor_ < end; ++cursor_) {
      file_->Write(rows[cursor_]);
    }
  }

  void OnPhase(Phase phase) override {
    if (phase != Phase::kFinishBundle || !file_) return;
    Output<WrittenShard>(output(0))({.path = file_->Finish()});
    file_.reset();
  }

  std::optional<ShardFile> file_;
  const ColumnBatch* given_ = nullptr;
  Batch<Row> no_rows_{0};
};

}  // namespace

PCollection<WrittenShard> WriteBundles(const PCollection<Row>& input,
                                       const std::shared_ptr<const Sink>& sink) {
  const Step& step = input.pipeline().AddStep(
      {.inputs = {input.collection()}, .fn = sink, .make_operator = WriteOperator::Make},
      {ElementType::Of<WrittenShard>()});
  return PCollection<WrittenShard>(step.outputs[0]);
}

template PCollection<std::string> ExpandWrite(const PCollection<std::string>&, const std::string&,
                                              const ShardOptions&, const SinkFormat&);
template PCollection<std::string> ExpandWrite(const PCollection<Row>&, const std::string&,
                                              const ShardOptions&, const SinkFormat&);

}  // namespace joist::internal
