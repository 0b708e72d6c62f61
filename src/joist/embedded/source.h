#pragma once

#include <memory>
#include <vector>

#include "joist/embedded/inbox.h"
#include "joist/embedded/resources.h"
#include "joist/embedded/side_inputs.h"
#include "joist/exec/host.h"
#include "joist/exec/stage.h"

namespace joist::embedded {

// A piece of a stage's input. A bundle is one or more of them.
class Work {
 public:
  virtual ~Work() = default;

  // Gives the stage the same input each time, until Commit().
  virtual void Feed(exec::StageInstance& stage) = 0;
  virtual exec::StateStore* state() { return nullptr; }
  // One of these follows each Feed, when its bundle ends.
  virtual void Commit() {}
  virtual void Abort() {}

  bool alone = false;  // Whether it must be a bundle of its own.
  int failures = 0;
};
using Works = std::vector<std::unique_ptr<Work>>;

// Turns what has arrived for a stage into work. Called only while none of that work is running.
class Source {
 public:
  virtual ~Source() = default;

  // The work that is due, now that the input's watermark has reached `watermark`. All of it is done
  // before the next call.
  virtual Works Take(Timestamp watermark) = 0;
  // Takes what splittable steps left when they did that work.
  virtual void Defer(std::vector<exec::Residual>&&) {}
  // The earliest timestamp that it may yet emit, apart from new input. Max() when there is none.
  virtual Timestamp hold() const = 0;
};

std::unique_ptr<Source> MakeImpulseSource();
std::unique_ptr<Source> MakeTestStreamSource(const Step& step, Resources& resources);
// Stored elements as they are, for Reshuffle, side inputs and splittable steps.
std::unique_ptr<Source> MakeElementSource(Inbox& inbox, SideGate gate, Resources& resources);
// GroupByKey, on a bounded and on an unbounded collection.
std::unique_ptr<Source> MakeGroupSource(Inbox& inbox, Resources& resources);
std::unique_ptr<Source> MakePaneSource(Inbox& inbox, Resources& resources);
// Elements and timers for a stateful step.
std::unique_ptr<Source> MakeStateSource(Inbox& inbox, SideGate gate, Resources& resources);

// Decodes one element into the stage. The bytes must last until the input is flushed.
void FeedElement(exec::Emitter& input, std::string_view encoded, Schema schema);
void FeedGroup(exec::Emitter& input, std::string_view key, const EncodedValues& values);

// The runner's counter of elements whose window had expired.
inline constexpr std::string_view kDroppedLate = "dropped_late_elements";

}  // namespace joist::embedded
