#include "joist/portable/worker/bundle_runner.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "joist/base/units.h"

namespace joist::portable {
namespace {

using Clock = std::chrono::steady_clock;

// Elements that have entered the stage can no longer be split off, so no more enter at once than
// take about this long.
constexpr std::chrono::milliseconds kHelpingTime(10);
constexpr std::int64_t kLargestHelping = 1 << 12;
constexpr std::size_t kTimerBlockBytes = 256 * kKiB;

}  // namespace

struct BundleRunner::Source {
  const StagePlan::Port& port;
  const StagePlan::Splittable* feeds;
  exec::Emitter& out;
  ElementReader reader;
  Splitter splitter;
  std::int64_t helping = 1;
};

struct BundleRunner::Stateful {
  std::size_t step = 0;
  std::optional<UserState> state;
  std::array<std::string, kTimerFamilies.size()> unsent;
};

BundleRunner::BundleRunner(const StagePlan& plan, std::deque<SideCache>& bounded_sides,
                           WorkerResources& resources)
    : plan_(plan),
      resources_(resources),
      bounded_sides_(bounded_sides),
      unbounded_sides_(plan.sides.size()),
      runner_state_(resources.state.Open(plan.state_endpoint, instruction_)) {
  std::vector<exec::Outlet> outlets;
  for (const StagePlan::Port& sink : plan.sinks) {
    writers_.emplace_back(sink.codec, [this, &sink](std::string_view block) {
      resources_.data.Send(sink.endpoint, instruction_, {sink.transform}, block);
    });
    outlets.push_back({&sink.codec.value.collection(), &writers_.back()});
  }
  std::vector<const Step*> steps;
  for (const Step& step : plan.steps) {
    if (step.kind == Step::kStatefulParDo) AddStateful(steps.size());
    steps.push_back(&step);
  }
  exec::Host& host = *this;
  instance_ = std::make_unique<exec::StageInstance>(steps, outlets, host);

  const FetchPages fetch = [this](std::string_view token, const auto& on_page) {
    runner_state_->Get({.kind = StateAddress::kRestOfGroup, .key = token}, on_page);
  };
  for (const StagePlan::Port& port : plan.sources) {
    const auto fed = std::ranges::find(plan.splittables, std::optional(sources_.size()),
                                       &StagePlan::Splittable::source);
    const StagePlan::Splittable* feeds = fed == plan.splittables.end() ? nullptr : &*fed;
    exec::Emitter& out = instance_->step(port.step).output(0);
    sources_.emplace_back(new Source{port, feeds, out,
                                     ElementReader(port.codec, out, resources.blocks, fetch),
                                     Splitter(feeds && plan.steps[feeds->step].unbounded)});
  }
}

BundleRunner::~BundleRunner() = default;

void BundleRunner::AddStateful(std::size_t step) {
  Stateful& added = *stateful_.emplace_back(std::make_unique<Stateful>(step));
  const std::string& transform = plan_.ids[step].transform;
  const auto send = [this, &added, &transform](Timer::Domain family, std::string_view timer) {
    std::string& unsent = added.unsent[family];
    if (unsent.append(timer).size() < kTimerBlockBytes) return;
    resources_.data.Send(plan_.timer_endpoint, instruction_,
                         {transform, std::string(kTimerFamilies[family])},
                         std::exchange(unsent, {}));
  };
  added.state.emplace(plan_.steps[step], transform, *runner_state_, table_bytes(), send);
}

void BundleRunner::Reset(const std::string& instruction) {
  instruction_ = instruction;
  metrics_.Take();
  earlier_elements_.clear();
  earlier_elements_ = progress().elements;
  for (const auto& source : sources_) source->splitter.Start();
}

BundleRunner::Outcome BundleRunner::Run() {
  instance_->StartBundle();
  ReadInput();
  // So that no key is left selected for FinishBundle to change.
  for (const auto& stateful : stateful_) stateful->state->Commit();
  instance_->FinishBundle();
  EndOutputs();
  for (SideCache& cache : unbounded_sides_) cache.Clear();
  return std::exchange(outcome_, {});
}

void BundleRunner::ReadInput() {
  struct Open {
    std::function<void(ByteReader&)> consume;
    Splitter* splitter = nullptr;
    Reassembler blocks;
  };
  std::map<DataPlane::Lane, Open> open;
  for (const auto& source : sources_) {
    resources_.data.Connect(source->port.endpoint);
    open[{source->port.transform}] = {[&](ByteReader& in) { Feed(*source, in); },
                                      &source->splitter};
  }
  for (const auto& stateful : stateful_) {
    resources_.data.Connect(plan_.timer_endpoint);
    for (std::size_t i = 0; i < kTimerFamilies.size(); ++i) {
      const auto fire = [&, family = static_cast<Timer::Domain>(i)](ByteReader& in) {
        while (stateful->state->FireNext(family, in, instance_->step(stateful->step))) {
        }
      };
      open[{plan_.ids[stateful->step].transform, std::string(kTimerFamilies[i])}] = {fire};
    }
  }

  for (std::string buffer; !open.empty();) {
    const DataPlane::Arrival arrival = resources_.data.Receive(instruction_);
    const auto found = open.find(arrival.lane);
    if (found == open.end()) {
      if (arrival.bytes->size() == 0) continue;
      throw Error("the runner sent elements for " + arrival.lane.transform + ", which takes none");
    }
    Open& lane = found->second;
    lane.blocks.Add(arrival.bytes->Read(buffer), lane.consume);
    if (!arrival.last) continue;
    lane.blocks.Finish(lane.consume);
    if (lane.splitter != nullptr) lane.splitter->Finish();
    open.erase(found);
  }
}

void BundleRunner::Feed(Source& source, ByteReader& in) {
  while (!in.empty()) {
    if (resources_.cancelled) throw Cancelled();
    const std::int64_t allowed = source.splitter.Take(source.helping);
    if (allowed == 0) {
      in.Raw(in.rest().size());  // The runner has taken these back.
      return;
    }
    const Clock::time_point start = Clock::now();
    std::int64_t read = 0;
    for (; read < allowed && source.reader.Parse(in); ++read) {
      if (source.feeds != nullptr) {
        source.splitter.SetPiece(source.reader.parts().first, source.reader.windows() == 1);
      }
      source.reader.Emit();
    }
    source.splitter.GiveBack(allowed - read);
    source.out.Flush();
    if (read < allowed) return;
    const bool quick = source.feeds == nullptr && Clock::now() - start < kHelpingTime;
    source.helping = std::clamp<std::int64_t>(quick ? source.helping * 2 : source.helping / 2, 1,
                                              kLargestHelping);
  }
}

void BundleRunner::EndOutputs() {
  for (std::size_t i = 0; i < writers_.size(); ++i) {
    writers_[i].Flush();
    resources_.data.Send(plan_.sinks[i].endpoint, instruction_, {plan_.sinks[i].transform}, {});
  }
  for (const auto& stateful : stateful_) {
    stateful->state->Commit();
    for (std::size_t i = 0; i < kTimerFamilies.size(); ++i) {
      const DataPlane::Lane lane{plan_.ids[stateful->step].transform,
                                 std::string(kTimerFamilies[i])};
      const std::string unsent = std::exchange(stateful->unsent[i], {});
      if (!unsent.empty()) resources_.data.Send(plan_.timer_endpoint, instruction_, lane, unsent);
      resources_.data.Send(plan_.timer_endpoint, instruction_, lane, {});
    }
  }
}

BundleRunner::Progress BundleRunner::progress() const {
  Progress progress{.metrics = metrics_.Read()};
  for (std::size_t step = 0; step < plan_.ids.size(); ++step) {
    const std::vector<std::string>& outputs = plan_.ids[step].outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].empty()) continue;
      progress.elements[outputs[i]] = instance_->step(step).output(i).forwarded();
    }
  }
  for (const auto& [collection, count] : earlier_elements_) progress.elements[collection] -= count;
  for (const auto& source : sources_) progress.sources.push_back(source->splitter.progress());
  return progress;
}

std::optional<BundleRunner::Split> BundleRunner::TrySplit(std::size_t index,
                                                          const Splitter::Request& request) {
  Source& source = *sources_[index];
  const std::optional<Splitter::Split> made = source.splitter.TrySplit(request);
  if (!made) return std::nullopt;
  Split split{made->last_primary, made->first_residual};
  if (const auto& cut = made->cut) {
    const auto root = [&](OffsetRange range) {
      return RootOf(*source.feeds, cut->meta,
                    {.key = cut->element, .value = Encode(range), .first = cut->first_restriction},
                    cut->watermark);
    };
    split.primary = root(cut->primary);
    split.residual = root(cut->residual);
  }
  return split;
}

Root BundleRunner::RootOf(const StagePlan::Splittable& step, const Meta& meta,
                          const ValueCodec::Parts& piece, Timestamp watermark) const {
  ByteWriter out;
  step.codec.WriteHeader(meta, out);
  step.codec.value.Write(piece, out);
  return {&step, std::string(out.view()), std::max(watermark, meta.timestamp)};
}

const StagePlan::Splittable& BundleRunner::SplittableOf(const Step& step) const {
  return *std::ranges::find(plan_.splittables, &step,
                            [this](const auto& known) { return &plan_.steps[known.step]; });
}

BundleRunner::Source* BundleRunner::SourceOf(const Step& splittable) const {
  const std::optional<std::size_t> source = SplittableOf(splittable).source;
  return source ? sources_[*source].get() : nullptr;
}

std::size_t BundleRunner::table_bytes() const {
  const auto tables = std::ranges::count_if(plan_.steps, [](const Step& step) {
    return step.holds_table || step.kind == Step::kStatefulParDo;
  });
  return plan_.options.memory_limit / 4 / plan_.options.threads / std::max<std::size_t>(tables, 1);
}

std::shared_ptr<const void> BundleRunner::ReadSideInput(const SideInput& side, Window window) {
  const auto known = std::ranges::find(plan_.sides, &side, [this](const StagePlan::Side& other) {
    return &plan_.steps[other.step].side_inputs[other.index];
  });
  auto& caches = side.collection->bounded ? bounded_sides_ : unbounded_sides_;
  return caches[known - plan_.sides.begin()].Get(window, [&] {
    return FetchSideInput(plan_, *known, window, *runner_state_, resources_.blocks);
  });
}

exec::StateStore& BundleRunner::state(const Step& step) {
  for (const auto& stateful : stateful_) {
    if (&plan_.steps[stateful->step] == &step) return *stateful->state;
  }
  throw UsageError("state can be used only by a DoFn that takes a State& in Process");
}

void BundleRunner::Defer(const Step& step, exec::Residual residual) {
  const std::unique_ptr<AnyBatch> piece = step.inputs[0]->type.new_batch(1);
  ByteReader in(residual.element);
  piece->Decode(0, in);
  ByteWriter element;
  piece->EncodeKey(0, element);
  ByteWriter restriction;
  piece->EncodeValue(0, restriction);
  const Source* const source = SourceOf(step);
  const ValueCodec::Parts parts{
      .key = element.view(),
      .value = restriction.view(),
      .first = source ? source->reader.parts().first : restriction.view()};
  outcome_.residuals.push_back(
      RootOf(SplittableOf(step), residual.meta, parts, residual.watermark));
  outcome_.residuals.back().delay = std::max(residual.delay, Duration());
}

exec::SharedRange* BundleRunner::shared_range(const Step& step) {
  Source* const source = SourceOf(step);
  return source != nullptr ? &source->splitter : nullptr;
}

void BundleRunner::AfterCommit(std::function<void()> action) {
  outcome_.after_commit.push_back(std::move(action));
}

}  // namespace joist::portable
