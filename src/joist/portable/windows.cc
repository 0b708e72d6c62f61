#include "joist/portable/windows.h"

#include <org/apache/beam/model/pipeline/v1/standard_window_fns.pb.h>

#include <algorithm>
#include <limits>

#include "joist/portable/messages.h"
#include "joist/portable/times.h"

namespace joist::portable {
namespace {

constexpr char kGlobal[] = "beam:window_fn:global_windows:v1";
constexpr char kFixed[] = "beam:window_fn:fixed_windows:v1";
constexpr char kSliding[] = "beam:window_fn:sliding_windows:v1";
constexpr char kSessions[] = "beam:window_fn:session_windows:v1";

void TriggerToProto(const Trigger& trigger, pb::Trigger& proto) {
  const auto add_children = [&](auto* composite) {
    for (const Trigger& child : trigger.children) {
      TriggerToProto(child, *composite->add_subtriggers());
    }
  };
  switch (trigger.kind) {
    case Trigger::kDefault:
      proto.mutable_default_();
      return;
    case Trigger::kNever:
      proto.mutable_never();
      return;
    case Trigger::kCount:
      return proto.mutable_element_count()->set_element_count(
          std::min<std::int64_t>(trigger.amount, std::numeric_limits<std::int32_t>::max()));
    case Trigger::kProcessingTime:
      return proto.mutable_after_processing_time()
          ->add_timestamp_transforms()
          ->mutable_delay()
          ->set_delay_millis(trigger.amount);
    case Trigger::kWatermark: {
      auto& watermark = *proto.mutable_after_end_of_window();
      if (trigger.children[0].kind != Trigger::kNever) {
        TriggerToProto(trigger.children[0], *watermark.mutable_early_firings());
      }
      if (trigger.children[1].kind != Trigger::kNever) {
        TriggerToProto(trigger.children[1], *watermark.mutable_late_firings());
      }
      return;
    }
    case Trigger::kRepeatedly:
      return TriggerToProto(trigger.children[0], *proto.mutable_repeat()->mutable_subtrigger());
    case Trigger::kAny:
      return add_children(proto.mutable_after_any());
    case Trigger::kAll:
      return add_children(proto.mutable_after_all());
    case Trigger::kEach:
      return add_children(proto.mutable_after_each());
    case Trigger::kOrFinally:
      TriggerToProto(trigger.children[0], *proto.mutable_or_finally()->mutable_main());
      return TriggerToProto(trigger.children[1], *proto.mutable_or_finally()->mutable_finally());
  }
}

Trigger TriggerFromProto(const pb::Trigger& proto) {
  const auto children = [](const auto& composite) {
    std::vector<Trigger> all;
    for (const pb::Trigger& child : composite.subtriggers()) all.push_back(TriggerFromProto(child));
    return all;
  };
  switch (proto.trigger_case()) {
    case pb::Trigger::kNever:
    case pb::Trigger::TRIGGER_NOT_SET:
      return {.kind = Trigger::kNever};
    case pb::Trigger::kElementCount:
      return AfterCount(proto.element_count().element_count());
    case pb::Trigger::kAlways:
      return Repeatedly(AfterCount(1));
    case pb::Trigger::kAfterProcessingTime:
    case pb::Trigger::kAfterSynchronizedProcessingTime: {
      Duration delay;
      for (const auto& change : proto.after_processing_time().timestamp_transforms()) {
        delay.millis += change.delay().delay_millis();
      }
      return AfterProcessingTime(delay);
    }
    case pb::Trigger::kAfterEndOfWindow:
      return AfterWatermark()
          .WithEarlyFirings(TriggerFromProto(proto.after_end_of_window().early_firings()))
          .WithLateFirings(TriggerFromProto(proto.after_end_of_window().late_firings()));
    case pb::Trigger::kRepeat:
      return Repeatedly(TriggerFromProto(proto.repeat().subtrigger()));
    case pb::Trigger::kAfterAny:
      return AfterAny(children(proto.after_any()));
    case pb::Trigger::kAfterAll:
      return AfterAll(children(proto.after_all()));
    case pb::Trigger::kAfterEach:
      return AfterEach(children(proto.after_each()));
    case pb::Trigger::kOrFinally:
      return TriggerFromProto(proto.or_finally().main())
          .OrFinally(TriggerFromProto(proto.or_finally().finally()));
    default:
      return {};
  }
}

}  // namespace

void ToProto(const WindowFn& fn, pb::FunctionSpec& proto) {
  if (fn.is_global()) return proto.set_urn(kGlobal);
  if (fn.kind == WindowFn::kSessions) {
    pb::SessionWindowsPayload sessions;
    SetMillis(fn.size.millis, *sessions.mutable_gap_size());
    proto.set_urn(kSessions);
    return proto.set_payload(sessions.SerializeAsString());
  }
  // Java takes only an offset within the period.
  const std::int64_t period = fn.period.millis;
  const auto fill = [&](auto payload, const char* name) {
    SetMillis(fn.size.millis, *payload.mutable_size());
    SetMillis((fn.offset.millis % period + period) % period, *payload.mutable_offset());
    proto.set_urn(name);
    proto.set_payload(payload.SerializeAsString());
  };
  if (fn.size == fn.period) return fill(pb::FixedWindowsPayload(), kFixed);
  pb::SlidingWindowsPayload sliding;
  SetMillis(period, *sliding.mutable_period());
  fill(sliding, kSliding);
}

WindowFn FromProto(const pb::FunctionSpec& proto) {
  if (proto.urn() == kGlobal) return GlobalWindows();
  if (proto.urn() == kSessions) {
    return Sessions({MillisOf(Parse<pb::SessionWindowsPayload>(proto.payload()).gap_size())});
  }
  if (proto.urn() == kFixed) {
    const auto fixed = Parse<pb::FixedWindowsPayload>(proto.payload());
    return FixedWindows({MillisOf(fixed.size())}, {MillisOf(fixed.offset())});
  }
  if (proto.urn() == kSliding) {
    const auto sliding = Parse<pb::SlidingWindowsPayload>(proto.payload());
    return SlidingWindows({MillisOf(sliding.size())}, {MillisOf(sliding.period())},
                          {MillisOf(sliding.offset())});
  }
  throw UsageError("Joist does not know the windows " + proto.urn(),
                   {.help = "use global, fixed, sliding or session windows"});
}

void ToProto(const Windowing& windowing, pb::WindowingStrategy& proto) {
  const Triggering& triggering = windowing.triggering;
  ToProto(windowing.fn, *proto.mutable_window_fn());
  TriggerToProto(triggering.trigger, *proto.mutable_trigger());
  proto.set_merge_status(windowing.merged     ? pb::MergeStatus::ALREADY_MERGED
                         : windowing.merges() ? pb::MergeStatus::NEEDS_MERGE
                                              : pb::MergeStatus::NON_MERGING);
  proto.set_accumulation_mode(triggering.accumulation == Accumulation::kAccumulating
                                  ? pb::AccumulationMode::ACCUMULATING
                                  : pb::AccumulationMode::DISCARDING);
  proto.set_allowed_lateness(triggering.allowed_lateness.millis);
  proto.set_output_time(pb::OutputTime::END_OF_WINDOW);
  proto.set_closing_behavior(pb::ClosingBehavior::EMIT_IF_NONEMPTY);
  proto.set_on_time_behavior(pb::OnTimeBehavior::FIRE_ALWAYS);
}

Windowing FromProto(const pb::WindowingStrategy& proto) {
  const bool accumulating = proto.accumulation_mode() == pb::AccumulationMode::ACCUMULATING;
  return {.fn = FromProto(proto.window_fn()),
          .triggering = {TriggerFromProto(proto.trigger()),
                         accumulating ? Accumulation::kAccumulating : Accumulation::kDiscarding,
                         Millis(proto.allowed_lateness())},
          .merged = proto.merge_status() == pb::MergeStatus::ALREADY_MERGED};
}

}  // namespace joist::portable
