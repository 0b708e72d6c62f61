#include "joist/workflow/run/scheduler.h"

#include <absl/strings/str_replace.h>

#include <condition_variable>
#include <deque>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/thread_pool.h"
#include "joist/storage/path.h"
#include "joist/workflow/run/dag_values.h"

namespace joist::workflow {
namespace {

// Whether a DAG is only there to give the task of its own name a condition or a loop. Then the two
// are shown as one.
bool Wraps(const Component& dag, const std::string& name) {
  return dag.tasks.size() == 1 && dag.tasks.contains(name);
}

// Everything but the tasks themselves happens on one thread, one event after another.
class Scheduler {
 public:
  Scheduler(const RunFacts& run, TaskRunner& runner, int jobs, const StopRequested& stop)
      : run_(run), runner_(runner), jobs_(jobs), stop_(stop), pool_(jobs) {}

  Outcome Run(const Component& root, Values inputs) {
    std::optional<Outcome> outcome;
    StartDag(root, {}, {}, std::move(inputs), [&](Outcome ended) { outcome = std::move(ended); });
    while (!outcome) {
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return !events_.empty(); });
      const std::function<void()> event = std::move(events_.front());
      events_.pop_front();
      lock.unlock();
      event();
    }
    return std::move(*outcome);
  }

 private:
  using Done = std::function<void(Outcome)>;

  struct Dag {
    DagValues values;
    Place place;
    Retry retry;  // For tasks that have none of their own.
    Done done;
    std::map<std::string, std::size_t> waiting;
  };

  struct Turns {
    const Task& task;
    Place place;
    Retry retry;
    Values inputs;
    std::vector<ValuePtr> items;
    Done done;
    std::vector<Outcome> outcomes;  // Of those that have started.
    std::size_t ended = 0;
  };

  void Post(const Done& done, Outcome outcome) {
    const std::scoped_lock lock(mutex_);
    events_.emplace_back(
        [done, outcome = std::move(outcome)]() mutable { done(std::move(outcome)); });
    posted_.notify_one();
  }

  void StartDag(const Component& component, const Place& place, const Retry& retry, Values inputs,
                Done done) {
    const auto dag = std::make_shared<Dag>(DagValues(component, std::move(inputs), run_), place,
                                           retry, std::move(done));
    if (component.tasks.empty()) Post(dag->done, {});
    for (const auto& [name, task] : component.tasks) {
      dag->waiting[name] = task.after.size();
      if (task.after.empty()) StartTask(dag, name);
    }
  }

  void EndTask(const std::shared_ptr<Dag>& dag, const std::string& name, Outcome outcome) {
    dag->values.Add(name, std::move(outcome));
    dag->waiting.erase(name);
    for (const std::string& follower : dag->values.component().tasks.at(name).followers) {
      if (--dag->waiting[follower] == 0) StartTask(dag, follower);
    }
    if (dag->waiting.empty()) Post(dag->done, dag->values.Result());
  }

  void StartTask(const std::shared_ptr<Dag>& dag, const std::string& name) {
    const Task& task = dag->values.component().tasks.at(name);
    const Done done = std::bind_front(&Scheduler::EndTask, this, dag, name);
    if (stop_()) return Post(done, {.state = Outcome::kCancelled});
    Place place = dag->place;
    if (!Wraps(dag->values.component(), storage::BaseName(place.node))) {
      place = {storage::JoinPath(place.path, name), storage::JoinPath(place.node, name)};
    }
    Values inputs;
    std::vector<ValuePtr> items;
    Outcome obstacle;
    try {
      obstacle = dag->values.Prepare(task, place.path, inputs, items);
    } catch (const Error& error) {
      obstacle = {.state = Outcome::kFailed, .error = error.what()};
    }
    const Retry& retry = task.retry.count > 0 ? task.retry : dag->retry;
    if (obstacle.state != Outcome::kSucceeded) {
      runner_.Pass(place, obstacle);
      obstacle.error = Formatted("task {} failed: {}", place.path, obstacle.error);
      Post(done, std::move(obstacle));
    } else if (task.loop) {
      StartLoop(
          std::make_shared<Turns>(task, place, retry, std::move(inputs), std::move(items), done));
    } else {
      Start(task, place, retry, std::move(inputs), done);
    }
  }

  void Start(const Task& task, const Place& place, const Retry& retry, Values inputs,
             const Done& done) {
    if (task.component->is_dag())
      return StartDag(*task.component, place, retry, std::move(inputs), done);
    pool_.Post([=, this, &task, inputs = std::move(inputs)]() mutable {
      Post(done, runner_.Run(task, retry, place, std::move(inputs)));
    });
  }

  // Turns start as others end, so that a long loop holds only a few open DAGs.
  void StartLoop(const std::shared_ptr<Turns>& turns) {
    const int limit = turns->task.loop->parallelism;
    const auto most_open =
        static_cast<std::size_t>(limit > 0 ? std::min(limit, 2 * jobs_) : 2 * jobs_);
    if (turns->ended == turns->items.size()) {
      return Post(turns->done, Gather(turns->task.component->outputs, turns->outcomes));
    }
    while (turns->outcomes.size() < std::min(turns->items.size(), turns->ended + most_open)) {
      const std::size_t index = turns->outcomes.size();
      turns->outcomes.emplace_back();
      Values inputs = turns->inputs;
      inputs[turns->task.loop->item_input] = turns->items[index];
      Start(turns->task, {Formatted("{}[{}]", turns->place.path, index), turns->place.node},
            turns->retry, std::move(inputs), [this, turns, index](Outcome outcome) {
              turns->outcomes[index] = std::move(outcome);
              ++turns->ended;
              StartLoop(turns);
            });
    }
  }

  const RunFacts& run_;
  TaskRunner& runner_;
  const int jobs_;
  const StopRequested& stop_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> events_;
  ThreadPool pool_;  // Last, so that its tasks end before what they use.
};

std::string Note(const Task& task) {
  std::string note = task.loop ? "for each" : task.runs_after_failure ? "even after a failure" : "";
  if (task.condition) {
    note += (note.empty() ? "when " : ", when ") +
            absl::StrReplaceAll(task.condition_text,
                                {{"inputs.parameter_values['pipelinechannel--", ""},
                                 {"inputs.parameter_values['pipelineparam--", ""},
                                 {"']", ""}});
  }
  return note;
}

}  // namespace

Outcome RunDag(const Component& dag, Values inputs, const RunFacts& run, TaskRunner& runner,
               int jobs, const StopRequested& stop) {
  return Scheduler(run, runner, jobs, stop).Run(dag, std::move(inputs));
}

Json Outline(const Component& dag) {
  Json nodes = Json::array();
  for (const auto& [name, task] : dag.tasks) {
    std::string note = Note(task);
    const Component* inner = task.component.get();
    for (; Wraps(*inner, name); inner = inner->tasks.at(name).component.get()) {
      const std::string more = Note(inner->tasks.at(name));
      note += (note.empty() || more.empty() ? "" : ", ") + more;
    }
    nodes.push_back(
        {{"name", name}, {"after", task.after}, {"note", note}, {"tasks", Outline(*inner)}});
  }
  return nodes;
}

}  // namespace joist::workflow
