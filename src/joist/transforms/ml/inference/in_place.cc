#include "joist/transforms/ml/inference/in_place.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "joist/transforms/rows/column_operator.h"

namespace joist::ml {
namespace {

using Clock = std::chrono::steady_clock;

// What a bundle may spend here. A slower model is better spread over all cores.
constexpr std::chrono::milliseconds kTimeToWarmUp(50);
constexpr std::chrono::microseconds kTimePerRow(1);

class InPlaceOperator final : public rows::ColumnOperator<exec::Operator> {
 public:
  using Plan = InPlacePlan;

  InPlaceOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, /*keep_errors=*/false),
        plan_(plan),
        schema_(step.outputs[0]->schema),
        done_(output(0), schema_),
        left_(output(1), step.inputs[0]->schema) {}

 private:
  void MarkReads(FieldMask& reads) override { reads.assign(reads.size(), true); }

  void OnPhase(Phase phase) override {
    if (phase == Phase::kSetup) model_ = plan_.model();
    if (phase != Phase::kStartBundle) return;
    in_place_ = true;
    time_left_ = kTimeToWarmUp;
    batch_size_ = 1;
  }

  void Take(const ColumnBatch& batch) override {
    auto rest = batch.rows;
    while (in_place_ && !rest.empty()) {
      const ColumnBatch part{batch.columns, rest.first(std::min(batch_size_, rest.size()))};
      const Clock::time_point start = Clock::now();
      const bool predicted = plan_.predictor->Predict(*model_, part, results_);
      time_left_ += kTimePerRow * std::ssize(part.rows) - (Clock::now() - start);
      in_place_ = predicted && time_left_ > Clock::duration();
      if (!predicted) break;
      Emit(part);
      rest = rest.subspan(part.rows.size());
      batch_size_ = std::min(2 * batch_size_, plan_.max_batch);
    }
    if (rest.empty()) return;
    output(0).Flush();
    left_.Emit({batch.columns, rest});
  }

  void Emit(const ColumnBatch& part) {
    columns_.assign_range(part.columns);
    views_.resize(results_.size());
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const FieldType& type = schema_[columns_.size()].type;
      for (const auto row : part.rows) views_[i][row] = Datum::Of(results_[i][row], type);
      columns_.push_back(views_[i].data());
    }
    done_.Emit({columns_, part.rows});
  }

  const Plan& plan_;
  Schema schema_;
  rows::ColumnOutput done_;
  rows::ColumnOutput left_;
  std::shared_ptr<const OnnxModel> model_;
  std::vector<std::vector<Value>> results_;
  std::vector<std::array<Datum, ColumnBatch::kCapacity>> views_;
  std::vector<const Datum*> columns_;
  // Of the bundle.
  bool in_place_ = true;
  Clock::duration time_left_{};
  std::size_t batch_size_ = 1;
};

}  // namespace

std::pair<PCollection<Row>, PCollection<Row>> PredictInPlace(const PCollection<Row>& input,
                                                             InPlacePlan plan) {
  const Pipeline::Scope scope(input.pipeline(), "InPlace");
  const std::array schemas = {plan.predictor->output_schema(), input.schema()};
  const auto outputs = rows::AddRowOperator(input, std::make_shared<InPlacePlan>(std::move(plan)),
                                            rows::MakeFromPlan<InPlaceOperator>, schemas);
  return {outputs[0], outputs[1]};
}

}  // namespace joist::ml
