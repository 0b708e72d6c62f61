#include "joist/model/pipeline.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace joist {
namespace {

[[noreturn]] void Refuse(const Step& step, const std::string& problem, std::string help) {
  throw UsageError("step \"" + step.name + "\" " + problem, {.help = std::move(help)});
}

void CheckSideInput(const Step& step, const Collection& side) {
  if (side.windowing.fn.kind == WindowFn::kSessions) {
    Refuse(step, "has a side input in session windows", "use global, fixed or sliding windows");
  }
  if (!side.windowing.fn.is_global() && step.inputs[0]->windowing.fn.is_global()) {
    Refuse(step, "reads a windowed side input from the global window",
           "put the side input in GlobalWindows(), or window the main input");
  }
  if (!side.bounded && side.windowing.fn.is_global() &&
      side.windowing.triggering.trigger == Trigger()) {
    Refuse(step, "would wait forever for an unbounded side input in the global window",
           "give the side input windows or a trigger with WindowInto");
  }
}

void Check(const Step& step, const Pipeline& pipeline) {
  for (const Collection* input : step.inputs) {
    if (input->pipeline != &pipeline) {
      Refuse(step, "reads a collection of another pipeline", "build both parts on one Pipeline");
    }
    if (input->windowing != step.inputs[0]->windowing) {
      Refuse(step, "merges collections that are windowed differently",
             "apply the same WindowInto to each");
    }
  }
  for (const SideInput& side : step.side_inputs) CheckSideInput(step, *side.collection);
  if (step.inputs.empty()) return;

  const Windowing& windowing = step.inputs[0]->windowing;
  if (step.kind == Step::kGroupByKey && !step.inputs[0]->bounded && windowing.fn.is_global() &&
      windowing.triggering.trigger == Trigger()) {
    Refuse(step, "would wait forever to group an unbounded collection in the global window",
           "give it windows or a trigger with WindowInto");
  }
  if (step.kind == Step::kStatefulParDo && windowing.merges()) {
    Refuse(step, "keeps state in session windows", "use global, fixed or sliding windows");
  }
}

}  // namespace

struct Pipeline::Names {
  // Adds " 2", " 3" and so on to a name that is taken.
  static std::string Unique(std::unordered_map<std::string, int>& uses, const std::string& name) {
    const int use = ++uses[name];
    return use == 1 ? name : Unique(uses, name + " " + std::to_string(use));
  }

  std::unordered_map<std::string, int> scopes;
  std::unordered_map<std::string, int> steps;
};

Pipeline::Pipeline(PipelineOptions options)
    : requested_(options),
      options_(WithMachineDefaults(std::move(options))),
      unread_(options_.arguments),
      names_(std::make_unique<Names>()) {}

Pipeline::~Pipeline() = default;

std::optional<std::string> Pipeline::FindOption(std::string_view name) {
  if (auto value = options_.Find(name)) return value;
  TakeFlag(unread_, name);
  std::vector<std::string> arguments = options_.arguments;
  std::vector<std::string> values = TakeFlag(arguments, name);
  if (values.size() > 1) throw UsageError("--" + std::string(name) + " is given more than once");
  return values.empty() ? std::nullopt : std::optional(std::move(values[0]));
}

std::string Pipeline::option(std::string_view name) {
  if (auto value = FindOption(name)) return *std::move(value);
  throw UsageError("--" + std::string(name) + " is required");
}

std::string Pipeline::option(std::string_view name, std::string_view fallback) {
  return FindOption(name).value_or(std::string(fallback));
}

std::int64_t Pipeline::option(std::string_view name, std::int64_t fallback) {
  const std::string text = option(name, std::to_string(fallback));
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  throw UsageError("--" + std::string(name) + " takes a whole number, not " + Describe(text));
}

std::string Pipeline::OnceEncoded(std::string_view name, const std::function<std::string()>& fn) {
  std::string key = scope_ + "/" + std::string(name);
  for (const auto& known : graph_.once) {
    if (known.key == key) return known.value;
  }
  if (graph_.rebuilt) {
    throw UsageError("a worker built another graph than the program that launched the job",
                     {.cause = "only the worker asked Pipeline::Once for " + Describe(key)});
  }
  std::string value = fn();
  graph_.once.push_back({std::move(key), value});
  return value;
}

Pipeline::Scope::Scope(Pipeline& pipeline, std::string_view name)
    : pipeline_(pipeline), outer_(pipeline.scope_) {
  const std::string path = (outer_.empty() ? "" : outer_ + "/") + std::string(name);
  pipeline.scope_ = Names::Unique(pipeline.names_->scopes, path);
}

Pipeline::Scope::~Scope() { pipeline_.scope_ = std::move(outer_); }

Step& Pipeline::AddStep(Step step, const std::vector<ElementType>& outputs) {
  step.name = Names::Unique(names_->steps, scope_);
  Check(step, *this);
  Step& added = *graph_.steps.emplace_back(std::make_unique<Step>(std::move(step)));
  const bool bounded = !added.unbounded && std::ranges::all_of(added.inputs, &Collection::bounded);
  for (const ElementType& type : outputs) {
    graph_.collections.push_back(std::make_unique<Collection>(
        Collection{.pipeline = this,
                   .producer = &added,
                   .type = type,
                   .windowing = added.inputs.empty() ? Windowing() : added.inputs[0]->windowing,
                   .bounded = bounded}));
    added.outputs.push_back(graph_.collections.back().get());
  }
  return added;
}

}  // namespace joist
