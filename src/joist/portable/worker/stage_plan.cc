#include "joist/portable/worker/stage_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "joist/base/format.h"
#include "joist/portable/messages.h"
#include "joist/portable/schemas.h"
#include "joist/portable/urns.h"
#include "joist/portable/windows.h"
#include "joist/portable/wire/block_shuffle.h"
#include "joist/portable/wire/helper_steps.h"

namespace joist::portable {
namespace {

using Descriptor = fn_pb::ProcessBundleDescriptor;

WireCoder ReadCoder(const Descriptor& descriptor, const std::string& id) {
  const pb::Coder& coder = At(descriptor.coders(), id);
  const std::string& name = coder.spec().urn();
  std::vector<WireCoder> parts;
  for (const std::string& part : coder.component_coder_ids()) {
    parts.push_back(ReadCoder(descriptor, part));
  }
  if (name == urn::kBytes || name == urn::kString) return {};
  if (name == urn::kDouble) return {WireCoder::kDouble};
  if (name == urn::kGlobalWindow) return {WireCoder::kGlobalWindow};
  if (name == urn::kIntervalWindow) return {WireCoder::kIntervalWindow};
  if (name == urn::kRow) {
    return {WireCoder::kRow, FromProto(Parse<pb::Schema>(coder.spec().payload()))};
  }
  if (parts.size() == 1) {
    if (name == urn::kLengthPrefix && parts[0].parts.empty()) return {.schema = parts[0].schema};
    if (name == urn::kIterable || name == urn::kStateBackedIterable) {
      return {.kind = WireCoder::kIterable, .parts = parts};
    }
  }
  if (parts.size() == 2 && name == urn::kKv) return {.kind = WireCoder::kKv, .parts = parts};
  if (parts.size() == 2 && name == urn::kWindowedValue) return parts[0];
  throw Error("the runner chose the coder " + name + ", which Joist cannot use there");
}

bool IsParDo(const std::string& name) {
  return name == urn::kParDo || name == urn::kPairWithRestriction || name == urn::kSplitAndSize ||
         name == urn::kTruncate || name == urn::kProcessSized;
}

// A step that serves another, and what its input and output are like.
struct Helper {
  Collection from;
  Collection to;
  Step::MakeOperator* make_operator = nullptr;
};

Helper HelperOf(const Step& step, const StepReference& reference, bool truncates) {
  if (reference.role == StepReference::kRecast) {
    const Collection& output = *step.outputs[0];
    Helper helper{output, output};
    if (step.kind == Step::kTestStream) helper.from.schema = Schema();
    if (step.kind == Step::kGroupByKey && output.bounded) helper.make_operator = MakeOnlyPane;
    return helper;
  }
  const Collection& input = *step.inputs.at(reference.input);
  // A Reshuffle's input has been encoded as its output by the time it is packed.
  Collection encoded = input;
  if (step.kind != Step::kSplittableParDo) encoded.schema = step.outputs[0]->schema;
  switch (reference.role) {
    case StepReference::kPass:
      return {input, encoded};
    case StepReference::kPack:
      return {encoded, {.type = PackedType()}, MakePack};
    case StepReference::kUnpack:
      return {{.type = PackedGroupType()}, encoded, MakeUnpack};
    case StepReference::kBlock:
      return {input, {.type = PackedType()}, MakeBlocks};
    case StepReference::kUnblock:
      return {{.type = PackedGroupType()}, *step.outputs[0], MakeGroupsOfBlocks};
    default:
      return {input, input, truncates && step.unbounded ? MakeDrop : nullptr};
  }
}

class Planner {
 public:
  Planner(const Descriptor& descriptor, StepFinder& finder, StagePlan& plan)
      : descriptor_(descriptor), finder_(finder), plan_(plan) {
    for (const auto& [id, transform] : descriptor.transforms()) {
      for (const auto& [tag, output] : transform.outputs()) producers_[output] = id;
    }
  }

  void Plan() {
    plan_.options = WithMachineDefaults({});
    plan_.state_endpoint = descriptor_.state_api_service_descriptor().url();
    plan_.timer_endpoint = descriptor_.timer_api_service_descriptor().url();
    for (const auto& [id, transform] : descriptor_.transforms()) Visit(id);
    if (plan_.steps.empty()) throw Error("the runner sent a stage with no steps");
    InferTypes();
    for (const auto& finish : once_typed_) finish();
  }

 private:
  // Adds a transform, after those that it reads from.
  void Visit(const std::string& id) {
    if (!visited_.insert(id).second) return;
    const pb::PTransform& transform = At(descriptor_.transforms(), id);
    for (const auto& [tag, input] : transform.inputs()) {
      if (producers_.contains(input)) Visit(producers_[input]);
    }
    const std::string& name = transform.spec().urn();
    if (name == urn::kSource || name == urn::kSink) return AddPort(id, transform);
    if (IsParDo(name)) return AddParDo(id, transform);
    Step step{.kind = Step::kFlatten, .name = transform.unique_name()};
    for (const auto& [tag, input] : transform.inputs()) step.inputs.push_back(Local(input));
    Collection* output = Local(OnlyOf(transform.outputs()));
    if (name == urn::kWindowInto) {
      step.kind = Step::kWindowInto;
      const WindowFn fn =
          FromProto(Parse<pb::WindowIntoPayload>(transform.spec().payload()).window_fn());
      once_typed_.emplace_back([=] { output->windowing.fn = fn; });
    } else if (name == urn::kMapWindows) {
      const std::string& input = OnlyOf(transform.inputs());
      const WireCoder pair = CoderOf(input);
      step.make_operator = MakeMapWindows;
      step.fn = std::make_shared<WindowMapping>(
          FromProto(Parse<pb::FunctionSpec>(transform.spec().payload())),
          pair.parts.at(1).kind == WireCoder::kGlobalWindow);
    } else if (name != urn::kFlatten) {
      throw Error(Formatted("Joist's worker cannot run {} ({})", transform.unique_name(), name));
    }
    for (const auto& [tag, input] : transform.inputs()) alike_.emplace_back(Local(input), output);
    step.outputs = {output};
    AddStep(std::move(step), {id, {OnlyOf(transform.outputs())}});
  }

  void AddPort(const std::string& id, const pb::PTransform& transform) {
    const bool is_source = transform.spec().urn() == urn::kSource;
    const std::string& collection = OnlyOf(is_source ? transform.outputs() : transform.inputs());
    Collection* local = Local(collection);
    const auto port = Parse<fn_pb::RemoteGrpcPort>(transform.spec().payload());
    const pb::Coder& windowed = At(descriptor_.coders(), port.coder_id());
    if (windowed.spec().urn() != urn::kWindowedValue) {
      throw Error("the runner sends elements with the coder " + windowed.spec().urn());
    }
    const WireCoder value = ReadCoder(descriptor_, port.coder_id());
    const bool global = IsGlobal(windowed.component_coder_ids(1));
    const std::size_t step = plan_.steps.size();
    if (is_source) {
      AddStep({.kind = Step::kImpulse, .name = id, .outputs = {local}}, {id, {collection}});
      direct_[local] = source_count_++;
    }
    port_coders_.emplace_back(local, value);
    once_typed_.emplace_back([=, this] {
      (is_source ? plan_.sources : plan_.sinks)
          .push_back({id,
                      port.api_service_descriptor().url(),
                      {ValueCodec(value, *local, offsets_.contains(local)), global},
                      step});
    });
  }

  void AddParDo(const std::string& id, const pb::PTransform& transform) {
    const auto payload = Parse<pb::ParDoPayload>(transform.spec().payload());
    if (payload.do_fn().urn() != urn::kStep) {
      throw Error(Formatted("Joist's worker cannot run {} ({})", transform.unique_name(),
                            payload.do_fn().urn()));
    }
    const auto reference = Decode<StepReference>(payload.do_fn().payload());
    const auto [original, options] = finder_.Find(reference);
    plan_.options = options;
    std::string input_tag;
    for (const auto& [tag, input] : transform.inputs()) {
      if (!payload.side_inputs().contains(tag)) input_tag = tag;
    }
    const std::string& input = At(transform.inputs(), input_tag);
    const std::string& name = transform.spec().urn();
    if (reference.role != StepReference::kRun ||
        (name != urn::kParDo && name != urn::kProcessSized)) {
      return AddHelper(id, transform, input, original, reference);
    }

    Step step = original;
    step.inputs = {Reading(input, *original.inputs[0])};
    StagePlan::Ids ids{id};
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      const auto output = transform.outputs().find(OutputTag(i));
      ids.outputs.push_back(output == transform.outputs().end() ? "" : output->second);
      step.outputs[i] = Typed(ids.outputs[i], *original.outputs[i]);
    }
    const std::size_t index = plan_.steps.size();
    for (std::size_t i = 0; i < step.side_inputs.size(); ++i) {
      const WireCoder coder = CoderOf(At(transform.inputs(), SideTag(i)));
      plan_.sides.push_back({index, i, ValueCodec(coder, *step.side_inputs[i].collection)});
    }
    if (step.kind == Step::kSplittableParDo) {
      const pb::PCollection& pieces = At(descriptor_.pcollections(), input);
      const auto& strategy = At(descriptor_.windowing_strategies(), pieces.windowing_strategy_id());
      StagePlan::Splittable splittable{
          .step = index,
          .input_tag = input_tag,
          .codec = {ValueCodec(CoderOf(input), *step.inputs[0], step.offsets),
                    IsGlobal(strategy.window_coder_id())}};
      for (const auto& [tag, output] : transform.outputs()) splittable.output_tags.push_back(tag);
      if (direct_.contains(step.inputs[0])) splittable.source = direct_[step.inputs[0]];
      plan_.splittables.push_back(std::move(splittable));
    }
    AddStep(std::move(step), std::move(ids));
  }

  // Joist's piece is an element with its restriction already, so the steps that Beam puts before a
  // splittable one change only the coder.
  void AddHelper(const std::string& id, const pb::PTransform& transform, const std::string& input,
                 const Step& original, const StepReference& reference) {
    const bool truncates = transform.spec().urn() == urn::kTruncate;
    const auto [from, to, make_operator] = HelperOf(original, reference, truncates);
    Step step{.kind = Step::kFlatten, .name = original.name, .make_operator = make_operator};
    const std::string& output = OnlyOf(transform.outputs());
    step.inputs = {Reading(input, from)};
    step.outputs = {Typed(output, to)};
    if (reference.role == StepReference::kRun) {
      if (original.offsets) offsets_.insert(step.outputs[0]);
      if (direct_.contains(step.inputs[0])) direct_[step.outputs[0]] = direct_[step.inputs[0]];
    }
    AddStep(std::move(step), {id, {output}});
  }

  void AddStep(Step step, StagePlan::Ids ids) {
    const Step& added = plan_.steps.emplace_back(std::move(step));
    for (Collection* output : added.outputs) output->producer = &added;
    plan_.ids.push_back(std::move(ids));
  }

  // An empty id gives a collection that nothing else reads.
  Collection* Local(const std::string& id) {
    if (id.empty()) return &plan_.collections.emplace_back();
    Collection*& local = locals_[id];
    if (local == nullptr) local = &plan_.collections.emplace_back();
    return local;
  }

  Collection* Typed(const std::string& id, const Collection& like) {
    Collection* local = Local(id);
    const Step* producer = local->producer;
    *local = like;
    local->producer = producer;
    return local;
  }

  // The collection as a step that was built for `like` must have it. Rows that have been through
  // another SDK's graph may have lost a logical type on the way.
  const Collection* Reading(const std::string& id, const Collection& like) {
    Collection* local = Local(id);
    if (local->type.info == nullptr) return Typed(id, like);
    if (local->schema == like.schema) return local;
    Collection* recoded = Typed("", like);
    AddStep({.name = id, .inputs = {local}, .outputs = {recoded}, .make_operator = MakeRecode},
            {"", {""}});
    return recoded;
  }

  // Flatten and WindowInto name no step, so their collections take the types of their neighbours.
  // Where there are none, elements pass undecoded.
  void InferTypes() {
    Spread();
    for (const auto& [collection, coder] : port_coders_) {
      if (collection->type.info != nullptr) continue;
      collection->schema = coder.schema;
      collection->type =
          coder.schema.size() > 0 ? ElementType::Of<Row>() : ElementType::Of<Verbatim>();
      Spread();
    }
  }

  void Spread() {
    for (bool changed = true; std::exchange(changed, false);) {
      for (auto [typed, other] : alike_) {
        if (typed->type.info == nullptr) std::swap(typed, other);
        if (typed->type.info == nullptr || other->type.info != nullptr) continue;
        other->type = typed->type;
        other->schema = typed->schema;
        changed = true;
      }
    }
  }

  WireCoder CoderOf(const std::string& collection) const {
    return ReadCoder(descriptor_, At(descriptor_.pcollections(), collection).coder_id());
  }

  bool IsGlobal(const std::string& window_coder) const {
    return ReadCoder(descriptor_, window_coder).kind == WireCoder::kGlobalWindow;
  }

  static const std::string& OnlyOf(const google::protobuf::Map<std::string, std::string>& ids) {
    if (ids.size() != 1) throw Error("the runner sent a transform with the wrong number of ends");
    return ids.begin()->second;
  }

  const Descriptor& descriptor_;
  StepFinder& finder_;
  StagePlan& plan_;
  std::map<std::string, std::string> producers_;
  std::set<std::string> visited_;
  std::map<std::string, Collection*> locals_;
  std::vector<std::pair<Collection*, Collection*>> alike_;
  std::vector<std::pair<Collection*, WireCoder>> port_coders_;
  std::vector<std::function<void()>> once_typed_;
  std::set<const Collection*> offsets_;              // Of pieces with an OffsetRange.
  std::map<const Collection*, std::size_t> direct_;  // Those with a source's very elements.
  std::size_t source_count_ = 0;
};

}  // namespace

void MakeStagePlan(const fn_pb::ProcessBundleDescriptor& descriptor, StepFinder& finder,
                   StagePlan& plan) {
  Planner(descriptor, finder, plan).Plan();
}

}  // namespace joist::portable
