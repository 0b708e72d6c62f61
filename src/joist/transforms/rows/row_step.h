#pragma once

// Steps on rows that send a row on which an expression raises to an error output.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/exec/context.h"
#include "joist/exec/output.h"
#include "joist/expr/arena.h"
#include "joist/model/registry.h"

namespace joist::rows {

// Beam's error rows: {element, msg, stack}.
Schema ErrorSchema(Schema element);
// Emits one. `doing` is the text of the expression that raised, if there is one.
void EmitError(const Row& row, const expr::Fault& fault, std::string_view doing,
               Output<Row>& errors);
// Ends the job instead.
[[noreturn]] void ThrowFault(const expr::Fault& fault, std::string_view doing,
                             std::string element = {});

// Adds a ParDo in the current scope, with an output for each schema.
std::vector<PCollection<Row>> AddRowOperator(const PCollection<Row>& input,
                                             std::shared_ptr<const void> plan,
                                             Step::MakeOperator* make,
                                             std::span<const Schema> outputs);

// A step that handles one row at a time.
struct RowStep {
  using Outputs = std::span<Output<Row>>;

  // Gives the declared outputs, and then the errors.
  std::vector<PCollection<Row>> Apply(const PCollection<Row>& input) const;
  // The same for one declared output, by the names of a built-in's.
  RowCollections ApplyAsBuiltIn(const PCollection<Row>& input) const;

  // Copied for each thread. If it raises, it must do so before it emits.
  std::function<void(const Row&, Outputs, Context&)> body;
  std::vector<Schema> outputs;
  bool keep_errors = false;
  std::string doing;
};

// The same rows, with the fields of `schema`, which are found by name and else null.
PCollection<Row> Conform(const PCollection<Row>& rows, Schema schema);
// All the rows, with a schema that holds them all. Throws UsageError if there is none.
PCollection<Row> FlattenRows(const std::vector<PCollection<Row>>& inputs);

}  // namespace joist::rows
