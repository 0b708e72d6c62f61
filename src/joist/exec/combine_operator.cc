#include "joist/exec/combine_operator.h"

#include <algorithm>

namespace joist::exec {
namespace {

bool CountsElements(const Trigger& trigger) {
  return (trigger.kind == Trigger::kCount && trigger.amount > 1) ||
         std::ranges::any_of(trigger.children, CountsElements);
}

}  // namespace

CombineOperatorBase::CombineOperatorBase(const Step& step, Host& host)
    : Operator(step, host),
      one_at_a_time_(!step.inputs[0]->bounded &&
                     CountsElements(step.inputs[0]->windowing.triggering.trigger)),
      windowed_(!step.inputs[0]->windowing.fn.is_global()),
      limit_(host.table_bytes()) {
  encoded_.is_key = true;
}

void CombineOperatorBase::EndKey() {
  if (windowed_) {
    Coder<Timestamp>::Encode(context().window().start, encoded_);
    Coder<Timestamp>::Encode(context().window().end, encoded_);
  }
  ends_.push_back(encoded_.size());
}

const std::uint32_t* CombineOperatorBase::Number(std::span<const std::string_view> keys) {
  if (numbers_.size() < keys.size()) numbers_.resize(keys.size());
  table_.Number(keys, numbers_.data());
  return numbers_.data();
}

const std::uint32_t* CombineOperatorBase::NumberEncoded() {
  keys_.resize(ends_.size());
  const char* bytes = encoded_.view().data();
  for (std::size_t i = 0, begin = 0; i < ends_.size(); begin = ends_[i++]) {
    keys_[i] = {bytes + begin, ends_[i] - begin};
  }
  const std::uint32_t* numbers = Number(keys_);
  ends_.clear();
  encoded_.Clear();
  return numbers;
}

void CombineOperatorBase::EmitIfFull(std::size_t bytes) {
  const bool full = table_.bytes() + bytes > limit_ || table_.size() > KeyTable::kMostKeys;
  if (full || one_at_a_time_) EmitTable();
}

void CombineOperatorBase::OnPhase(Phase phase) {
  if (phase == Phase::kFinishBundle) EmitTable();
}

void CombineOperatorBase::EmitTable() {
  constexpr std::size_t kWindowBytes = 16;
  for (std::size_t number = 0; number < table_.size(); ++number) {
    const std::string_view key = table_.key(number);
    if (windowed_) {
      const auto [start, end] =
          Decode<std::pair<Timestamp, Timestamp>>(key.substr(key.size() - kWindowBytes));
      output(0).SetMeta({.timestamp = end - Millis(1), .window = {start, end}});
    }
    EmitAccumulator(key, number);
  }
  table_.Clear();
  ClearAccumulators();
}

}  // namespace joist::exec
