#pragma once

// What a pipeline is to a runner: steps, and the collections between them.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "joist/model/batch.h"
#include "joist/model/row.h"
#include "joist/model/windowing.h"

namespace joist {

namespace exec {
class Host;
class Operator;
}  // namespace exec

class Pipeline;
struct Step;

struct Collection {
  Pipeline* pipeline = nullptr;
  const Step* producer = nullptr;
  ElementType type;
  Schema schema;  // Of the Rows in it, if declared.
  Windowing windowing;
  bool bounded = true;
};

struct SideInput {
  // Makes what the user's function is given, from one window's values.
  using Build = std::function<std::shared_ptr<const void>(const EncodedValues&)>;

  const Collection* collection = nullptr;
  Build build;
  bool latest_pane_only = false;
};

// One event of a TestStream.
struct TestEvent {
  enum Kind { kElements, kWatermark, kProcessingTime };

  Kind kind = kElements;
  std::vector<KV<Timestamp, std::string>> elements;  // Encoded.
  Timestamp watermark;
  Duration elapsed;
};

// One of Beam's primitive transforms.
struct Step {
  enum Kind {
    kImpulse,
    kTestStream,
    kParDo,
    kStatefulParDo,
    kSplittableParDo,  // Its input is KV<element, restriction>.
    kWindowInto,
    kFlatten,
    kReshuffle,
    kGroupByKey,
  };
  using MakeOperator = std::unique_ptr<exec::Operator>(const Step&, exec::Host&);

  Kind kind = kParDo;
  std::string name;  // Unique, with the names of the composites around it.
  std::vector<const Collection*> inputs;
  std::vector<SideInput> side_inputs;
  std::vector<Collection*> outputs;

  // For a ParDo: the user's function, and what copies it into an operator.
  std::shared_ptr<const void> fn;
  MakeOperator* make_operator = nullptr;
  bool holds_table = false;  // Whether the operator takes a share of the memory for tables.
  bool unbounded = false;    // Whether one element may give output without end.
  bool expires = false;      // Whether it has OnWindowExpiration.
  bool finalizes = false;    // Whether it has AfterCommit.
  bool offsets = false;      // Whether its restriction is an OffsetRange.

  bool bundle_per_element = false;  // For a Reshuffle.
  std::vector<TestEvent> events;    // For a TestStream.
};

// A use of a registered transform. Another process can rebuild its steps from this alone.
struct BuiltIn {
  std::string scope;  // What the names of its steps start with.
  std::string name;
  Row config;
  std::vector<KV<std::string, const Collection*>> inputs;
  // What it added to Graph::steps and Graph::once, as ranges of indexes.
  std::size_t first_step = 0;
  std::size_t end_step = 0;
  std::size_t first_once = 0;
  std::size_t end_once = 0;
};

struct Graph {
  std::vector<std::unique_ptr<Step>> steps;  // Each after those that it reads from.
  std::vector<std::unique_ptr<Collection>> collections;
  std::vector<BuiltIn> built_ins;
  std::vector<KV<std::string, std::string>> once;  // The encoded results of Pipeline::Once.
  std::vector<std::function<void()>> finalizers;
  bool from_main = false;  // Whether this program builds it again when started as a worker.
  bool rebuilt = false;    // Whether this is that second build, so `once` came with the job.
};

}  // namespace joist
