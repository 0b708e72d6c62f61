#include "joist/exec/operator.h"

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/model/metric_recorder.h"

namespace joist {

void Context::ThrowCancelled() { throw Cancelled(); }

namespace exec {
namespace {

// These name their step already, so the steps before it pass them on as they are.
struct StepError : Error {
  using Error::Error;
};
struct StepUsageError : UsageError {
  using UsageError::UsageError;
};

}  // namespace

Operator::Operator(const Step& step, Host& host)
    : step_(step), context_(step, host), sides_(step.side_inputs.size()) {
  for (const Collection* collection : step.outputs) {
    outputs_.push_back(std::make_unique<Emitter>(*collection, host.options().batch_size));
  }
  key_.is_key = true;
}

Operator::~Operator() = default;

void Operator::Enter(Phase phase) {
  const MetricRecorder::Scope scope(context_.host().metrics(), step_.name);
  try {
    OnPhase(phase);
    Flush();
  } catch (...) {
    Rethrow("");
  }
  for (CachedSide& side : sides_) side.value.reset();
}

void Operator::Receive(const Delivery& delivery) {
  const MetricRecorder::Scope scope(context_.host().metrics(), step_.name);
  const Run* current = nullptr;
  try {
    context_.ThrowIfCancelled();
    for (const Run& run : delivery.runs) {
      current = &run;
      SetMeta(run.meta);
      cursor_ = run.begin;
      Process(delivery, run.end);
    }
    Flush();
  } catch (...) {
    const bool known = current != nullptr && cursor_ < current->end;
    Rethrow(known ? delivery.batch.Describe(cursor_) : "");
  }
}

void Operator::FireTimer(std::string_view encoded_key, Window window, const Timer& timer) {
  const MetricRecorder::Scope scope(context_.host().metrics(), step_.name);
  try {
    context_.ThrowIfCancelled();
    SetMeta({.timestamp = timer.output_timestamp, .window = window});
    context_.host().state(step_).Select(encoded_key, window);
    OnTimer(encoded_key, timer);
  } catch (...) {
    Rethrow(Formatted("the timer \"{}\" of the key {}", timer.tag, Describe(encoded_key)));
  }
}

const void* Operator::side_input(std::size_t index) {
  CachedSide& cached = sides_[index];
  if (!cached.value || cached.main_window != context_.window()) {
    const SideInput& side = step_.side_inputs[index];
    const Window window = side.collection->windowing.fn.SideWindow(context_.window());
    cached = {context_.window(), context_.host().ReadSideInput(side, window)};
  }
  return cached.value.get();
}

void Operator::SelectState(const AnyBatch& batch) {
  key_.Clear();
  batch.EncodeKey(cursor_, key_);
  context_.host().state(step_).Select(key_.view(), context_.window());
}

void Operator::ThrowNotCopyable() {
  throw UsageError("an element that cannot be copied is taken by move, but other steps read it too",
                   {.help = "take it by const reference"});
}

void Operator::SetMeta(const Meta& meta) {
  context_.set_meta(meta);
  for (const auto& output : outputs_) output->SetMeta(meta);
}

void Operator::Flush() {
  for (const auto& output : outputs_) output->Flush();
}

void Operator::Rethrow(const std::string& element) const {
  const std::string step = Formatted("step \"{}\"", step_.name);
  Error::Details details;
  try {
    throw;
  } catch (const StepError&) {
    throw;
  } catch (const StepUsageError&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const UsageError& error) {
    details = error.details();
    if (details.at.empty()) details.at = step;
    throw StepUsageError(error.message(), std::move(details));
  } catch (const Error& error) {
    details = error.details();
    details.cause = error.message() + (details.cause.empty() ? "" : ": " + details.cause);
  } catch (const std::exception& error) {
    details.cause = error.what();
  } catch (...) {
    details.cause = "it threw something that is not a std::exception";
  }
  if (details.element.empty()) details.element = element;
  throw StepError(step + " failed", std::move(details));
}

}  // namespace exec
}  // namespace joist
