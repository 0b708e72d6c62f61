#include "joist/transforms/image/pooled_rows.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/thread_pool.h"
#include "joist/base/units.h"
#include "joist/transforms/core/par_do.h"

namespace joist {
namespace {

using Clock = std::chrono::steady_clock;

// A longer batch gains nothing on a CPU, and leaves cores idle at the end of a job.
constexpr std::chrono::milliseconds kLongestBatch(100);
constexpr std::size_t kMostBatchBytes = 4 * kMiB;
constexpr std::chrono::milliseconds kPatience(20);

struct RowBatch {
  std::span<PooledRow> filled() { return {slots.data(), metas.size()}; }

  std::vector<PooledRow> slots;  // Those past the last meta only hold buffers to reuse.
  std::vector<Meta> metas;
  std::size_t bytes = 0;
  std::future<void> done;
};

// What the bundles of one step share within a process.
class Crew {
 public:
  Crew(const PooledStep& step, int threads)
      : work_(step.start()),
        min_batch_(step.min_batch),
        max_batch_(step.max_batch),
        batch_size_(step.min_batch),
        threads_(threads),
        pool_(threads) {}

  std::size_t batch_size() const { return batch_size_; }
  // Whether the threads have enough to go on with.
  bool busy() const { return unfinished_ >= 2 * threads_; }
  std::size_t most_per_bundle() const { return 4 * threads_; }

  // A batch that its bundle has dropped by its turn is skipped.
  void Post(const std::shared_ptr<RowBatch>& batch) {
    std::packaged_task<void()> task([this, held = std::weak_ptr(batch)] {
      if (const auto wanted = held.lock()) Run(wanted->filled());
    });
    batch->done = task.get_future();
    ++unfinished_;
    pool_.Post([this, task = std::move(task)] mutable {
      task();
      --unfinished_;
    });
  }

 private:
  void Run(std::span<PooledRow> rows) {
    const Clock::time_point start = Clock::now();
    work_(rows);
    const Clock::duration time = Clock::now() - start;
    if (rows.size() != batch_size_) return;
    if (time < kLongestBatch / 2) batch_size_ = std::min(2 * rows.size(), max_batch_);
    if (time > 2 * kLongestBatch) batch_size_ = std::max(rows.size() / 2, min_batch_);
  }

  const BatchWork work_;
  const std::size_t min_batch_;
  const std::size_t max_batch_;
  std::atomic<std::size_t> batch_size_;
  const int threads_;
  std::atomic<int> unfinished_ = 0;
  ThreadPool pool_;  // Last, so that its tasks end before what they use.
};

class PooledFn {
 public:
  PooledFn(PooledStep step, Schema errors) : step_(std::move(step)), errors_(errors) {}

  void Setup(Context& context) {
    const std::scoped_lock lock(shared_->mutex);
    crew_ = shared_->crew.lock();
    if (!crew_) shared_->crew = crew_ = std::make_shared<Crew>(step_, context.threads());
  }

  void Process(Row&& row, Output<Row>& out, Output<Row>& errors, Context& context) {
    if (!open_) open_ = std::make_shared<RowBatch>();
    open_->bytes += HeapBytes(row);
    open_->metas.push_back(context.meta());
    const std::size_t count = open_->metas.size();
    if (open_->slots.size() < count) open_->slots.emplace_back();
    std::swap(open_->slots[count - 1].row, row);
    if (count < crew_->batch_size() &&
        (open_->bytes < kMostBatchBytes || count < step_.min_batch)) {
      return;
    }
    Post();
    while (MustEmit()) EmitOldest(out, errors, context);
  }

  void FinishBundle(Output<Row>& out, Output<Row>& errors, Context& context) {
    if (open_ && !open_->metas.empty()) Post();
    while (!posted_.empty()) EmitOldest(out, errors, context);
    open_.reset();
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::weak_ptr<Crew> crew;
  };

  void Post() {
    crew_->Post(open_);
    posted_.push_back(std::exchange(open_, nullptr));
  }

  bool MustEmit() const {
    if (posted_.empty()) return false;
    return posted_.size() >= crew_->most_per_bundle() || (posted_.size() > 1 && crew_->busy()) ||
           posted_.front()->done.wait_for(Clock::duration()) == std::future_status::ready;
  }

  void EmitOldest(Output<Row>& out, Output<Row>& errors, Context& context) {
    std::shared_ptr<RowBatch> batch = std::move(posted_.front());
    posted_.pop_front();
    while (batch->done.wait_for(kPatience) != std::future_status::ready) context.ThrowIfCancelled();
    batch->done.get();
    for (std::size_t i = 0; i < batch->metas.size(); ++i) {
      auto& [row, fault] = batch->slots[i];
      if (fault) AddFault(row, *fault);
      Output<Row>& to = std::exchange(fault, std::nullopt) ? errors : out;
      if (batch->metas[i] == context.meta()) {
        std::swap(to.Slot(), row);  // Both sides keep buffers to reuse.
        to.Commit();
      } else {
        to.In(batch->metas[i], std::exchange(row, {}));
      }
    }
    batch->metas.clear();
    batch->bytes = 0;
    if (!open_) open_ = std::move(batch);
  }

  void AddFault(Row& row, const Rejection& fault) const {
    if (!step_.keep_errors) {
      throw Error("cannot use a row",
                  {.cause = Formatted("{} ({})", fault.detail, fault.cause),
                   .element = Describe(row),
                   .help = "to set bad rows aside, use error_handling in YAML, or keep_errors"});
    }
    row.Reuse(errors_);
    row[errors_.size() - 1] = ToRow(RowFault{fault.cause, fault.detail});
  }

  PooledStep step_;
  Schema errors_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();  // Among this step's copies.
  std::shared_ptr<Crew> crew_;
  // After the crew, so that they are dropped before it waits for its tasks.
  std::shared_ptr<RowBatch> open_;
  std::deque<std::shared_ptr<RowBatch>> posted_;
};

}  // namespace

RowCollections ApplyPooled(const PCollection<Row>& rows, PooledStep step) {
  const Schema output_schema = step.output;
  // A row may have a field "error" of its own, such as one that an earlier step set aside.
  std::string name = "error";
  while (rows.schema().Find(name)) name += '_';
  const Schema errors_schema = WithField(rows.schema(), {name, FieldTypeOf<RowFault>()});
  const auto [output, errors] = internal::ApplyDoFn(rows, PooledFn(std::move(step), errors_schema));
  return {{"output", output.WithSchema(output_schema)},
          {"errors", errors.WithSchema(errors_schema)}};
}

Schema WithField(Schema schema, Field field) {
  if (schema.Find(field.name)) {
    throw UsageError(Formatted("the rows have a field \"{}\" already", field.name),
                     {.help = "give the new field another name"});
  }
  std::vector<Field> fields(schema.fields().begin(), schema.fields().end());
  fields.push_back(std::move(field));
  return Schema(std::move(fields));
}

}  // namespace joist
