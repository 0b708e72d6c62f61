#pragma once

// A subset of Python's expressions over the fields of a row. docs/expressions.md describes it.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/expr/arena.h"

namespace joist::expr {

struct Node;

// Compiled once, then immutable and cheap to copy.
class Expression {
 public:
  // Both throw SettingError, with the byte at fault, for what is outside the subset.

  // Text in which each field is a name, such as "price * quantity".
  static Expression Compile(std::string_view text, Schema schema);
  // A function of the row, such as "lambda row: row.price".
  static Expression CompileCallable(std::string_view text, Schema schema);

  const std::string& text() const;
  // It may be one that cannot be stored: see types.h.
  const FieldType& type() const;
  // The field that it is, if it is nothing more.
  std::optional<std::size_t> field() const;
  // Sets the bit of each field that it reads.
  void MarkFields(FieldMask& mask) const;

 private:
  friend class Evaluator;
  struct Program;

  std::shared_ptr<const Program> program_;
};

// Runs an expression a column at a time. Not thread-safe.
class Evaluator {
 public:
  explicit Evaluator(Expression expression);
  Evaluator(const Evaluator& other) : Evaluator(other.expression_) {}

  const Expression& expression() const { return expression_; }

  // The value for each row, at the row's position, and never a Datum::kHeld. Valid until the next
  // call, and while the batch is. Raises the Fault of one of the rows; since the rows share one
  // limit on memory, each may still succeed alone.
  const Datum* Run(const ColumnBatch& batch);
  Datum Run(const Row& row);

 private:
  using Rows = std::span<const ColumnBatch::Position>;
  // A value for each position, or with a mask of zero one for all.
  struct Values {
    Datum operator[](ColumnBatch::Position position) const { return data[position & mask]; }

    const Datum* data;
    ColumnBatch::Position mask = ~0U;
  };
  // What one level of the expression works in.
  struct Scratch {
    std::vector<Datum> values;
    std::vector<ColumnBatch::Position> rows;
  };

  // The result may lie in `out`.
  Values Visit(const Node& node, Rows rows, Datum* out, std::size_t depth);
  void VisitInto(const Node& node, Rows rows, Datum* out, std::size_t depth);
  void Operate(const Node& node, Rows rows, Datum* out, std::size_t depth);
  void Logic(const Node& node, Rows rows, Datum* out, std::size_t depth);
  void Choose(const Node& node, Rows rows, Datum* out, std::size_t depth);
  Scratch& ScratchAt(std::size_t depth);

  Expression expression_;
  Arena arena_;
  std::vector<const Datum*> columns_;
  std::vector<Datum> locals_;
  std::vector<Datum> results_;
  std::vector<Scratch> scratch_;
};

}  // namespace joist::expr
