#include "joist/portable/translator.h"

#include <utility>

#include "joist/base/format.h"
#include "joist/portable/schemas.h"
#include "joist/portable/urns.h"
#include "joist/portable/windows.h"
#include "joist/portable/wire/block_shuffle.h"
#include "joist/portable/wire/codec.h"
#include "joist/portable/wire/user_state.h"

namespace joist::portable {
namespace {

pb::ParDoPayload PayloadFor(const StepReference& reference) {
  pb::ParDoPayload payload;
  payload.mutable_do_fn()->set_urn(urn::kStep);
  payload.mutable_do_fn()->set_payload(Encode(reference));
  return payload;
}

}  // namespace

Translator::Translator(const Pipeline& pipeline, const pb::Environment& environment,
                       Settings settings, pb::Components& components)
    : recipes_(pipeline, settings.in_process),
      settings_(std::move(settings)),
      components_(components),
      environment_(settings_.prefix + "joist") {
  (*components.mutable_environments())[environment_] = environment;
}

void Translator::Bind(const Collection& collection, const std::string& id) {
  ids_[&collection] = id;
  if (collection.windowing == Windowing()) return;
  // The other SDK's strategy may say more than Joist's, and must come back as it was.
  interned_[StrategyOf(collection).SerializeAsString()] =
      At(components_.pcollections(), id).windowing_strategy_id();
}

void Translator::Add(const Step& step) {
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    ids_[step.outputs[i]] = NewCollection(step.name + "." + OutputTag(i), *step.outputs[i]);
  }
  switch (step.kind) {
    case Step::kImpulse:
      NewTransform(step.name, urn::kImpulse, "", IdOf(*step.outputs[0]));
      return;
    case Step::kTestStream:
      return AddTestStream(step);
    case Step::kParDo:
    case Step::kStatefulParDo:
    case Step::kSplittableParDo:
      return AddParDo(step);
    case Step::kWindowInto:
      return AddWindowInto(step);
    case Step::kFlatten:
      return AddFlatten(step);
    case Step::kReshuffle:
      return AddReshuffle(step, step.name, IdOf(*step.outputs[0]));
    case Step::kGroupByKey:
      return AddGroupByKey(step);
  }
}

void Translator::AddParDo(const Step& step) {
  pb::ParDoPayload payload = PayloadFor(recipes_.ReferenceTo(step, Role::kRun));
  std::string input = IdOf(*step.inputs[0]);
  if (step.kind == Step::kSplittableParDo) {
    // Joist has split the restrictions already, and not every runner would spread them.
    input = NewCollection(step.name + "/(spread).out", *step.inputs[0]);
    AddReshuffle(step, step.name + "/(spread)", input);
    payload.set_restriction_coder_id(Coder(urn::kBytes));
    requirements_.insert("beam:requirement:pardo:splittable_dofn:v1");
  }
  if (step.kind == Step::kStatefulParDo) DeclareState(step, payload);
  if (step.finalizes) {
    payload.set_requests_finalization(true);
    requirements_.insert("beam:requirement:pardo:finalization:v1");
  }

  pb::PTransform& transform = NewTransform(step.name, urn::kParDo, input, "");
  for (std::size_t i = 0; i < step.side_inputs.size(); ++i) {
    const Collection& side = *step.side_inputs[i].collection;
    (*transform.mutable_inputs())[SideTag(i)] = IdOf(side);
    pb::SideInput& view = (*payload.mutable_side_inputs())[SideTag(i)];
    view.mutable_access_pattern()->set_urn("beam:side_input:iterable:v1");
    view.mutable_view_fn()->set_urn(urn::kView);
    ToProto(side.windowing.fn, *view.mutable_window_mapping_fn());
  }
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    (*transform.mutable_outputs())[OutputTag(i)] = IdOf(*step.outputs[i]);
  }
  transform.mutable_spec()->set_payload(payload.SerializeAsString());
  transform.set_environment_id(environment_);
}

void Translator::DeclareState(const Step& step, pb::ParDoPayload& payload) {
  requirements_.insert("beam:requirement:pardo:stateful:v1");
  for (const std::string_view bag : kBags) {
    pb::StateSpec& spec = (*payload.mutable_state_specs())[bag];
    spec.mutable_bag_spec()->set_element_coder_id(Coder(urn::kBytes));
    spec.mutable_protocol()->set_urn("beam:user_state:bag:v1");
  }
  for (const std::string_view family : kTimerFamilies) {
    pb::TimerFamilySpec& spec = (*payload.mutable_timer_family_specs())[family];
    spec.set_time_domain(family == kTimerFamilies[Timer::kProcessingTime]
                             ? pb::TimeDomain::PROCESSING_TIME
                             : pb::TimeDomain::EVENT_TIME);
    spec.set_timer_family_coder_id(
        Coder(urn::kTimer, {Coder(urn::kBytes), WindowCoder(step.inputs[0]->windowing.fn)}));
  }
}

// A runner may carry out WindowInto, Flatten and Reshuffle on bytes, so their inputs must be
// encoded as their outputs are.
std::string Translator::EncodedAsOutput(const Step& step, std::size_t index) {
  const Collection& input = *step.inputs[index];
  const std::string coder = CoderOf(*step.outputs[0]);
  // Flink and Spark fail on a Flatten that they fuse with some of its inputs and not with others.
  // After a step of its own, each is fused.
  if (step.kind != Step::kFlatten && input.schema == step.outputs[0]->schema &&
      CoderIdOf(IdOf(input)) == coder) {
    return IdOf(input);
  }
  const std::string name = Formatted("{}/(encode {})", step.name, index);
  std::string encoded = NewCollection(name + ".out", input, coder);
  AddHelper(name, recipes_.ReferenceTo(step, Role::kPass, index), IdOf(input), encoded);
  return encoded;
}

void Translator::AddWindowInto(const Step& step) {
  pb::WindowIntoPayload payload;
  ToProto(step.outputs[0]->windowing.fn, *payload.mutable_window_fn());
  pb::PTransform& transform =
      NewTransform(step.name, urn::kWindowInto, EncodedAsOutput(step, 0), IdOf(*step.outputs[0]));
  transform.mutable_spec()->set_payload(payload.SerializeAsString());
  transform.set_environment_id(environment_);
}

void Translator::AddFlatten(const Step& step) {
  std::vector<std::string> inputs(step.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = EncodedAsOutput(step, i);
  pb::PTransform& transform = NewTransform(step.name, urn::kFlatten, "", IdOf(*step.outputs[0]));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    (*transform.mutable_inputs())[Formatted("in{}", i)] = inputs[i];
  }
}

// The runner's groups have a coder of their own, so a second step gives them that of any other KV.
void Translator::AddGroupByKey(const Step& step) {
  const bool in_blocks = ShufflesInBlocks(step);
  std::string input = IdOf(*step.inputs[0]);
  if (in_blocks) {
    const std::string blocks = NewCollection(step.name + ".blocks", *step.inputs[0]);
    AddHelper(step.name + "/(blocks)", recipes_.ReferenceTo(step, Role::kBlock), input, blocks);
    input = blocks;
  }
  const std::string groups = NewCollection(step.name + ".groups", *step.outputs[0], GroupCoder());
  NewTransform(step.name, urn::kGroupByKey, input, groups);
  AddHelper(step.name + "/(decode)",
            recipes_.ReferenceTo(step, in_blocks ? Role::kUnblock : Role::kRecast), groups,
            IdOf(*step.outputs[0]));
}

void Translator::AddTestStream(const Step& step) {
  const Collection& output = *step.outputs[0];
  pb::TestStreamPayload payload;
  payload.set_coder_id(Coder(urn::kBytes));
  for (const TestEvent& event : step.events) {
    pb::TestStreamPayload::Event& added = *payload.add_events();
    if (event.kind == TestEvent::kWatermark) {
      added.mutable_watermark_event()->set_new_watermark(event.watermark.millis);
    } else if (event.kind == TestEvent::kProcessingTime) {
      added.mutable_processing_time_event()->set_advance_duration(event.elapsed.millis);
    } else {
      added.mutable_element_event();
    }
    for (const auto& [timestamp, encoded] : event.elements) {
      auto& element = *added.mutable_element_event()->add_elements();
      element.set_timestamp(timestamp.millis);
      element.set_encoded_element(IsString(output.type) ? Decode<std::string>(encoded) : encoded);
    }
  }
  payload.add_events()->mutable_watermark_event()->set_new_watermark(Timestamp::Max().millis);
  const std::string bytes = NewCollection(step.name + ".bytes", output, payload.coder_id());
  NewTransform(step.name, urn::kTestStream, "", bytes)
      .mutable_spec()
      ->set_payload(payload.SerializeAsString());
  AddHelper(step.name + "/(decode)", recipes_.ReferenceTo(step, Role::kRecast), bytes,
            IdOf(output));
}

void Translator::AddReshuffle(const Step& step, const std::string& name,
                              const std::string& output) {
  const bool bounded = step.inputs[0]->bounded;
  const std::string input =
      step.kind == Step::kReshuffle ? EncodedAsOutput(step, 0) : IdOf(*step.inputs[0]);
  pb::WindowingStrategy strategy = StrategyOf(Collection());
  if (!bounded) {
    strategy.mutable_trigger()->mutable_always();
    strategy.set_output_time(pb::OutputTime::EARLIEST_IN_PANE);
  }
  const std::string windowing = Intern(strategy);
  const std::string bytes = Coder(urn::kBytes);
  const std::string packed =
      NewCollection(name + ".packed", Coder(urn::kKv, {bytes, bytes}), windowing, bounded);
  const std::string groups = NewCollection(name + ".groups", GroupCoder(), windowing, bounded);

  const std::string whole = settings_.prefix + name;
  NewTransform(name, urn::kReshuffle, input, output);
  AddHelper(name + "/(pack)", recipes_.ReferenceTo(step, Role::kPack), input, packed, whole);
  NewTransform(name + "/(group)", urn::kGroupByKey, packed, groups, whole);
  AddHelper(name + "/(unpack)", recipes_.ReferenceTo(step, Role::kUnpack), groups, output, whole);
}

pb::PTransform& Translator::NewTransform(const std::string& name, const char* urn,
                                         const std::string& input, const std::string& output,
                                         const std::string& parent) {
  const std::string id = settings_.prefix + name;
  auto& transforms = *components_.mutable_transforms();
  parent.empty() ? roots_.push_back(id) : transforms[parent].add_subtransforms(id);
  pb::PTransform& transform = transforms[id];
  transform.set_unique_name(name);
  transform.mutable_spec()->set_urn(urn);
  if (!input.empty()) (*transform.mutable_inputs())["in"] = input;
  if (!output.empty()) (*transform.mutable_outputs())[OutputTag(0)] = output;
  return transform;
}

void Translator::AddHelper(const std::string& name, const StepReference& reference,
                           const std::string& input, const std::string& output,
                           const std::string& parent) {
  pb::PTransform& transform = NewTransform(name, urn::kParDo, input, output, parent);
  transform.mutable_spec()->set_payload(PayloadFor(reference).SerializeAsString());
  transform.set_environment_id(environment_);
}

std::string Translator::NewCollection(const std::string& name, const std::string& coder,
                                      const std::string& windowing, bool bounded) {
  pb::PCollection& collection = (*components_.mutable_pcollections())[settings_.prefix + name];
  collection.set_unique_name(name);
  collection.set_coder_id(coder);
  collection.set_windowing_strategy_id(windowing);
  collection.set_is_bounded(bounded ? pb::IsBounded::BOUNDED : pb::IsBounded::UNBOUNDED);
  return settings_.prefix + name;
}

std::string Translator::NewCollection(const std::string& name, const Collection& like,
                                      const std::string& coder) {
  return NewCollection(name, coder.empty() ? CoderOf(like) : coder, Intern(StrategyOf(like)),
                       like.bounded);
}

const std::string& Translator::CoderIdOf(const std::string& collection) const {
  return At(components_.pcollections(), collection).coder_id();
}

std::string Translator::Coder(const char* urn, const std::vector<std::string>& parts,
                              const std::string& payload) {
  pb::Coder coder;
  coder.mutable_spec()->set_urn(urn);
  coder.mutable_spec()->set_payload(payload);
  for (const std::string& part : parts) coder.add_component_coder_ids(part);
  const auto [known, is_new] = interned_.try_emplace(
      coder.SerializeAsString(), Formatted("{}coder{}", settings_.prefix, interned_.size()));
  if (is_new) (*components_.mutable_coders())[known->second] = coder;
  return known->second;
}

std::string Translator::CoderOf(const Collection& collection) {
  if (settings_.beam_rows && *collection.type.info == typeid(Row) && collection.schema.size() > 0) {
    pb::Schema schema;
    ToProto(collection.schema, schema);
    return Coder(urn::kRow, {}, schema.SerializeAsString());
  }
  const std::string bytes = Coder(urn::kBytes);
  return collection.type.keyed ? Coder(urn::kKv, {bytes, bytes}) : bytes;
}

std::string Translator::GroupCoder() {
  const std::string bytes = Coder(urn::kBytes);
  return Coder(urn::kKv, {bytes, Coder(urn::kIterable, {bytes})});
}

std::string Translator::WindowCoder(const WindowFn& fn) {
  return Coder(fn.is_global() ? urn::kGlobalWindow : urn::kIntervalWindow);
}

pb::WindowingStrategy Translator::StrategyOf(const Collection& collection) {
  Windowing windowing = collection.windowing;
  // A bounded collection gives one pane for each window, whatever its trigger.
  if (collection.bounded) windowing.triggering.trigger = Trigger();
  // Some runners merge sessions again though told that they are merged. None assigns windows anew.
  if (windowing.merged) windowing = {FixedWindows(windowing.fn.size), windowing.triggering};
  pb::WindowingStrategy strategy;
  ToProto(windowing, strategy);
  strategy.set_window_coder_id(WindowCoder(windowing.fn));
  strategy.set_environment_id(environment_);
  return strategy;
}

std::string Translator::Intern(const pb::WindowingStrategy& strategy) {
  const auto [known, is_new] = interned_.try_emplace(
      strategy.SerializeAsString(), Formatted("{}windowing{}", settings_.prefix, interned_.size()));
  if (is_new) (*components_.mutable_windowing_strategies())[known->second] = strategy;
  return known->second;
}

}  // namespace joist::portable
