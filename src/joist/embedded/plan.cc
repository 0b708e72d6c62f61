#include "joist/embedded/plan.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist::embedded {
namespace {

using Stages = std::set<std::size_t>;

class Planner {
 public:
  void Add(const Step& step) {
    Stages homes;
    for (const Collection* input : step.inputs) homes.insert_range(homes_[input]);
    if (!CanFuse(step, homes)) {
      homes = {plan_.stages.size()};
      plan_.stages.emplace_back();
      if (!step.inputs.empty()) AddLink({.collection = step.inputs[0], .consumer = &step}, homes);
    }
    for (const std::size_t home : homes) plan_.stages[home].steps.push_back(&step);
    for (const SideInput& side : step.side_inputs) {
      AddLink({.collection = side.collection, .consumer = &step, .side = &side}, homes);
    }
    for (const Collection* output : step.outputs) homes_[output] = homes;
  }

  Plan Finish() && {
    Stages seen;
    for (std::size_t stage = 0; stage < plan_.stages.size(); ++stage)
      Visit(stage, seen, plan_.order);
    return std::move(plan_);
  }

 private:
  // A step with side inputs is fused only if its stages can wait until those are complete.
  bool CanFuse(const Step& step, const Stages& homes) {
    if (step.kind == Step::kFlatten || step.kind == Step::kWindowInto) return true;
    if (step.kind != Step::kParDo) return false;
    Stages needed;
    std::vector<std::size_t> unused;
    for (const SideInput& side : step.side_inputs) {
      if (!side.collection->bounded) return false;
      for (const std::size_t stage : homes_[side.collection]) Visit(stage, needed, unused);
    }
    return std::ranges::none_of(homes, [&](std::size_t home) { return needed.contains(home); });
  }

  void AddLink(Link link, const Stages& to) {
    if (!link.collection->type.codable) {
      throw UsageError(
          Formatted("step \"{}\" must store its input, which has no coder", link.consumer->name),
          {.cause =
               "its elements are of type " + Description::TypeName(*link.collection->type.info),
           .help = "declare the type with JOIST_SCHEMA"});
    }
    link.from = homes_[link.collection];
    link.to = to;
    for (const std::size_t stage : to) plan_.stages[stage].after.insert_range(link.from);
    plan_.links.push_back(std::move(link));
  }

  // Appends the stages that `stage` needs, then itself.
  void Visit(std::size_t stage, Stages& seen, std::vector<std::size_t>& order) const {
    if (!seen.insert(stage).second) return;
    for (const std::size_t earlier : plan_.stages[stage].after) Visit(earlier, seen, order);
    order.push_back(stage);
  }

  Plan plan_;
  std::unordered_map<const Collection*, Stages> homes_;
};

std::string DescribeStep(const Step& step) {
  constexpr std::array kKinds = {"Impulse",        "TestStream",       "ParDo",
                                 "stateful ParDo", "splittable ParDo", "WindowInto",
                                 "Flatten",        "Reshuffle",        "GroupByKey"};
  std::string text =
      Formatted("  {} [{}{}]", step.name, kKinds[step.kind], step.unbounded ? ", unbounded" : "");
  const char* separator = " <- ";
  for (const Collection* input : step.inputs) {
    text += std::exchange(separator, ", ") + input->producer->name;
  }
  for (const SideInput& side : step.side_inputs) {
    text += ", side input " + side.collection->producer->name;
  }
  return text + "\n";
}

}  // namespace

Plan MakePlan(const Graph& graph) {
  Planner planner;
  for (const auto& step : graph.steps) planner.Add(*step);
  return std::move(planner).Finish();
}

std::string DescribePlan(const Graph& graph, const Plan& plan) {
  std::string text;
  for (const BuiltIn& built_in : graph.built_ins) {
    text += "settings of " + built_in.scope + "\n";
    for (const Field& field : built_in.config.schema().fields()) {
      text += Formatted("  {}: {}\n", field.name, Describe(built_in.config[field.name]));
    }
  }
  std::size_t number = 0;
  for (const std::size_t stage : plan.order) {
    text += Formatted("stage {}\n", ++number);
    for (const Step* step : plan.stages[stage].steps) text += DescribeStep(*step);
  }
  return text;
}

}  // namespace joist::embedded
