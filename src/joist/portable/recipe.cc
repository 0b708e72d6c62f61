#include "joist/portable/recipe.h"

#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/base/version.h"

namespace joist {

template <>
struct Coder<Trigger> {
  static void Encode(const Trigger& trigger, ByteWriter& out) {
    out.Byte(trigger.kind);
    out.Varint(trigger.amount);
    out.Varint(trigger.children.size());
    for (const Trigger& child : trigger.children) Encode(child, out);
  }
  static void Decode(ByteReader& in, Trigger& trigger) {
    trigger.kind = static_cast<Trigger::Kind>(in.Byte());
    trigger.amount = static_cast<std::int64_t>(in.Varint());
    for (std::uint64_t left = in.Varint(); left > 0; --left) {
      Decode(in, trigger.children.emplace_back());
    }
  }
};
JOIST_SCHEMA(Duration, millis);
JOIST_SCHEMA(WindowFn, kind, size, period, offset);
JOIST_SCHEMA(Triggering, trigger, accumulation, allowed_lateness, allow_unsafe_trigger);
JOIST_SCHEMA(Windowing, fn, triggering, merged);

namespace portable {
namespace {

using Steps = std::span<const std::unique_ptr<Step>>;

// A collection of Rows that the rebuilt steps read.
struct Input {
  std::string tag;
  Schema schema;
  Windowing windowing;
  bool bounded = true;
};
JOIST_SCHEMA(Input, tag, schema, windowing, bounded);

// The options that the user chose. A worker fills in the others from its own machine.
struct Chosen {
  int threads = 0;
  std::uint64_t memory_limit = 0;
  std::uint64_t memory_per_thread = 0;
  std::string temp_folder;
  std::uint64_t batch_size = 0;
  RunnerKind runner{};
  std::vector<std::string> arguments;
  std::vector<std::pair<std::string, std::string>> beam;
  std::vector<std::string> experiments;
};
JOIST_SCHEMA(Chosen, threads, memory_limit, memory_per_thread, temp_folder, batch_size, runner,
             arguments, beam, experiments);

struct Recipe {
  enum Kind {
    kProgram,
    kBuiltIn,
    kRows,  // One step with no function, named `scope`. `inputs` has its input and its output.
  };

  Kind kind = kProgram;
  std::string folder;  // Where relative paths start.
  Chosen options;
  std::vector<KV<std::string, std::string>> once;
  std::string fingerprint;
  std::string scope;
  std::string name;
  Row config;
  std::vector<Input> inputs;
};
JOIST_SCHEMA(Recipe, kind, folder, options, once, fingerprint, scope, name, config, inputs);

// The version goes first, so that any release can tell that it cannot read the rest.
using Versioned = KV<std::string, Recipe>;

// Of all that a worker must agree on with the launcher and with the other workers.
std::string Fingerprint(Steps steps) {
  std::map<const Collection*, std::size_t> numbers;  // Zero for one from outside.
  std::size_t made = 0;
  std::string all;
  const auto add = [&](const Collection* collection) {
    all += Encode(std::tuple(numbers[collection], std::string(collection->type.info->name())));
  };
  for (const auto& step : steps) {
    all += Encode(std::tuple(step->name, step->kind, step->inputs.size(), step->outputs.size()));
    for (const Collection* input : step->inputs) add(input);
    for (const SideInput& side : step->side_inputs) add(side.collection);
    for (const Collection* output : step->outputs) {
      numbers[output] = ++made;
      add(output);
      all += Encode(std::tuple(output->schema, output->windowing));
    }
  }
  return Digest(Digest::Kind::kSha256).Add(all).Finish();
}

Recipe NewRecipe(Recipe::Kind kind, const Pipeline& pipeline) {
  const PipelineOptions& o = pipeline.requested_options();
  std::error_code ignored;
  return {.kind = kind,
          .folder = std::filesystem::current_path(ignored),
          .options = {o.threads, o.memory_limit, o.memory_per_thread, o.temp_folder, o.batch_size,
                      o.runner, o.arguments, o.beam, o.experiments}};
}

PipelineOptions OptionsOf(const Chosen& chosen) {
  return {.threads = chosen.threads,
          .memory_limit = chosen.memory_limit,
          .temp_folder = chosen.temp_folder,
          .batch_size = chosen.batch_size,
          .arguments = chosen.arguments,
          .memory_per_thread = chosen.memory_per_thread,
          .runner = chosen.runner,
          .beam = chosen.beam,
          .experiments = chosen.experiments};
}

Input InputOf(std::string tag, const Collection& collection) {
  return {std::move(tag), collection.schema, collection.windowing, collection.bounded};
}

std::string Seal(Recipe recipe) {
  return Encode(Versioned{std::string(Version()), std::move(recipe)});
}

[[noreturn]] void ThrowMismatch(std::string cause) {
  throw UsageError("a worker built another graph than the program that launched the job",
                   {.cause = std::move(cause),
                    .help = "run the same build everywhere, and let the graph depend only on "
                            "Pipeline::option and Pipeline::Once"});
}

void Build(const Recipe& recipe, const StepSource& source, Pipeline& pipeline) {
  RowCollections inputs;
  for (const Input& input : recipe.inputs) {
    inputs[input.tag] = AddRowInput(pipeline, input.schema, input.windowing, input.bounded);
  }
  if (recipe.kind == Recipe::kRows) {
    const Pipeline::Scope scope(pipeline, recipe.scope);
    pipeline.AddStep({.inputs = {inputs.at("in").collection()}}, {ElementType::Of<Row>()})
        .outputs[0]
        ->schema = inputs.at("out").schema();
    return;
  }
  if (recipe.kind == Recipe::kProgram) {
    if (!source.build) ThrowMismatch("the job is a program's, and the worker is not that program");
    source.build(pipeline);
  } else {
    if (source.registry == nullptr) ThrowMismatch("the job needs the joist command as its worker");
    source.registry->Reapply(pipeline, {recipe.scope, recipe.name, recipe.config}, inputs);
  }
  const Steps steps = Steps(pipeline.graph().steps).subspan(recipe.inputs.size());
  if (Fingerprint(steps) != recipe.fingerprint) {
    ThrowMismatch("the names, types, schemas or windows of the steps differ");
  }
}

}  // namespace

PCollection<Row> AddRowInput(Pipeline& pipeline, Schema schema, const Windowing& windowing,
                             bool bounded) {
  const Pipeline::Scope scope(pipeline, "(input)");
  Collection* rows =
      pipeline.AddStep({.kind = Step::kImpulse}, {ElementType::Of<Row>()}).outputs[0];
  rows->windowing = windowing;
  rows->bounded = bounded;
  return PCollection<Row>(rows).WithSchema(schema);
}

Recipes::Recipes(const Pipeline& pipeline, bool in_process)
    : pipeline_(pipeline), in_process_(in_process) {
  if (in_process) return;
  const Graph& graph = pipeline.graph();
  const auto cover = [&](Steps steps, Recipe recipe) {
    if (steps.empty() || recipes_.contains(steps.front().get())) return;
    recipe.fingerprint = Fingerprint(steps);
    const auto sealed = std::make_shared<const std::string>(Seal(std::move(recipe)));
    for (const auto& step : steps) recipes_[step.get()] = sealed;
  };
  if (graph.from_main) {
    Recipe recipe = NewRecipe(Recipe::kProgram, pipeline);
    recipe.once = graph.once;
    cover(graph.steps, std::move(recipe));
  }
  // One that lies within another comes after it, and so is covered already.
  for (const BuiltIn& built_in : graph.built_ins) {
    Recipe recipe = NewRecipe(Recipe::kBuiltIn, pipeline);
    recipe.scope = built_in.scope;
    recipe.name = built_in.name;
    recipe.config = built_in.config;
    recipe.once.assign(graph.once.begin() + built_in.first_once,
                       graph.once.begin() + built_in.end_once);
    for (const auto& [tag, input] : built_in.inputs) recipe.inputs.push_back(InputOf(tag, *input));
    cover(Steps(graph.steps).first(built_in.end_step).subspan(built_in.first_step),
          std::move(recipe));
  }
}

StepReference Recipes::ReferenceTo(const Step& step, StepReference::Role role,
                                   std::size_t input) const {
  StepReference reference{step.name, role, static_cast<std::int64_t>(input)};
  if (in_process_) return reference;
  if (const auto covered = recipes_.find(&step); covered != recipes_.end()) {
    reference.recipe = *covered->second;
    return reference;
  }
  if (step.make_operator != nullptr || step.inputs.empty() ||
      *step.inputs[input]->type.info != typeid(Row)) {
    throw UsageError(Formatted("step \"{}\" cannot run in another process", step.name),
                     {.cause = "it is no part of a built-in, nor was it built through joist::Main",
                      .help = "use joist::Main, or --environment_type LOOPBACK"});
  }
  Recipe recipe = NewRecipe(Recipe::kRows, pipeline_);
  recipe.scope = step.name;
  recipe.inputs = {InputOf("in", *step.inputs[input]), InputOf("out", *step.outputs[0])};
  return {step.name, role, 0, Seal(std::move(recipe))};
}

StepFinder::StepFinder(StepSource source) : source_(std::move(source)) {}

StepFinder::~StepFinder() = default;

StepFinder::Found StepFinder::Find(const StepReference& reference) {
  const std::scoped_lock lock(mutex_);
  const Pipeline* pipeline =
      reference.recipe.empty() ? source_.launched : &Rebuilt(reference.recipe);
  if (pipeline == nullptr) ThrowMismatch("the job is for a worker within the launching process");
  for (const auto& step : pipeline->graph().steps) {
    if (step->name == reference.step) return {*step, pipeline->options()};
  }
  ThrowMismatch(Formatted("the worker has no step \"{}\"", reference.step));
}

const Pipeline& StepFinder::Rebuilt(const std::string& sealed) {
  if (const auto known = pipelines_.find(sealed); known != pipelines_.end()) return *known->second;
  if (const auto version = Decode<std::string>(sealed); version != Version()) {
    ThrowMismatch(Formatted("the launcher has Joist {}, and the worker {}", version, Version()));
  }
  const Recipe recipe = Decode<Versioned>(sealed).value;
  PipelineOptions options = OptionsOf(recipe.options);
  if (!std::exchange(prepared_, true)) {
    std::error_code ignored;  // On another machine, only absolute paths can work.
    std::filesystem::current_path(recipe.folder, ignored);
    if (source_.prepare) source_.prepare(options);
    held_ = options.held;
  }
  auto pipeline = std::make_unique<Pipeline>(std::move(options));
  pipeline->graph().once = recipe.once;
  pipeline->graph().rebuilt = true;
  Build(recipe, source_, *pipeline);
  return *(pipelines_[sealed] = std::move(pipeline));
}

}  // namespace portable
}  // namespace joist
