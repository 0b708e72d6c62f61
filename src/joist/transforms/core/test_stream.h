#pragma once

#include <utility>
#include <vector>

#include "joist/model/pipeline.h"

namespace joist {

// An unbounded source that plays a script, for tests of event time. The whole pipeline handles each
// event before the next. The processing-time clock starts at 0 and moves only when told to. After
// the last event, the watermark goes to the end of time.
template <Storable T>
class TestStream : public Transform {
 public:
  TestStream() : Transform("TestStream") {}

  // Elements that arrive together, each with its timestamp.
  TestStream& Add(const std::vector<std::pair<Timestamp, T>>& elements) {
    TestEvent& event = events_.emplace_back();
    for (const auto& [timestamp, value] : elements) {
      event.elements.push_back({timestamp, Encode(value)});
    }
    return *this;
  }
  TestStream& Add(Timestamp timestamp, const T& value) { return Add({{timestamp, value}}); }

  TestStream& AdvanceWatermarkTo(Timestamp watermark) {
    if (watermark < watermark_) throw UsageError("a TestStream's watermark cannot go back");
    watermark_ = watermark;
    events_.push_back({.kind = TestEvent::kWatermark, .watermark = watermark});
    return *this;
  }
  TestStream& AdvanceProcessingTime(Duration elapsed) {
    events_.push_back({.kind = TestEvent::kProcessingTime, .elapsed = elapsed});
    return *this;
  }

  PCollection<T> Expand(Pipeline& pipeline) const {
    const Step& step = pipeline.AddStep(
        {.kind = Step::kTestStream, .unbounded = true, .events = events_}, {ElementType::Of<T>()});
    return PCollection<T>(step.outputs[0]);
  }

 private:
  std::vector<TestEvent> events_;
  Timestamp watermark_ = Timestamp::Min();
};

}  // namespace joist
