#pragma once

// Steps whose work on a row is heavy, such as decoding or inference. All bundles of such a step
// hand batches to one pool with a thread for each core, so even one small bundle fills the machine.

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "joist/base/rejection.h"
#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"

namespace joist {

struct ErrorSettings {
  bool keep_errors = false;

  static constexpr std::array kHelp = {"Give bad rows as the output \"errors\" instead of failing"};
};
JOIST_SCHEMA(ErrorSettings, keep_errors);

// The last field, "error", of a row that a step could not use.
struct RowFault {
  std::string cause;  // A fixed snake_case word.
  std::string detail;
};
JOIST_SCHEMA(RowFault, cause, detail);

struct PooledRow {
  Row row;
  std::optional<Rejection> fault;
};

// Gives each row of a batch the step's output schema, or else leaves it as it is and sets its
// fault. Called on many threads at once. What it throws fails the bundle.
using BatchWork = std::function<void(std::span<PooledRow>)>;

struct PooledStep {
  // Called once in each process that runs the step, so it may load a model.
  std::function<BatchWork()> start;
  Schema output;
  bool keep_errors = false;
  // Between these, batches double for as long as they stay quick. A bundle's last may be smaller.
  std::size_t min_batch = 1;
  std::size_t max_batch = 1;
};

// Gives "output" and "errors". Rows keep their order within a bundle.
RowCollections ApplyPooled(const PCollection<Row>& rows, PooledStep step);

// `schema` with one more field at its end. Throws UsageError when the name is taken.
Schema WithField(Schema schema, Field field);

}  // namespace joist
