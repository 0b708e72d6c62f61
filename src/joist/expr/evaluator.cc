// Operators, logic and conditionals run as one loop for each node over all rows, with the commonest
// kinds inline. Any other kind goes to operators.h and any other node to Evaluate, row by row.

#include <functional>
#include <utility>

#include "joist/expr/effort.h"
#include "joist/expr/evaluate.h"
#include "joist/expr/program.h"
#include "joist/expr/values.h"

namespace joist::expr {
namespace {

using Position = ColumnBatch::Position;

// Whether a double holds the number exactly.
bool IsExactFloat(Datum value) {
  constexpr std::uint64_t kLimit = std::uint64_t{1} << 53;
  return value.kind == Datum::kFloat ||
         (value.kind == Datum::kInt &&
          static_cast<std::uint64_t>(value.integer()) + kLimit <= 2 * kLimit);
}

template <Op kOp, typename Operation>
Datum Calculate(Datum a, Datum b, Arena& arena) {
  if (kOp != Op::kDivide && a.kind == Datum::kInt && b.kind == Datum::kInt) {
    const __int128_t result = Operation()(__int128_t{a.integer()}, b.integer());
    const auto narrow = static_cast<std::int64_t>(result);
    if (result == narrow) return Datum::Int(narrow);
  } else if (IsExactFloat(a) && IsExactFloat(b) && (kOp != Op::kDivide || b.number() != 0)) {
    return Datum::Float(Operation()(a.number(), b.number()));
  }
  return Binary(kOp, a, b, arena);
}

template <Op kOp, typename Relation>
Datum Relate(Datum a, Datum b, Arena& /*arena*/) {
  if (a.kind == Datum::kInt && b.kind == Datum::kInt) {
    return Datum::Bool(Relation()(a.integer(), b.integer()));
  }
  if (IsExactFloat(a) && IsExactFloat(b)) return Datum::Bool(Relation()(a.number(), b.number()));
  if (a.kind == Datum::kStr && b.kind == Datum::kStr) {
    return Datum::Bool(Relation()(a.text(), b.text()));
  }
  return Datum::Bool(Compare(kOp, a, b));
}

// Takes rows for as long as their operands are of these kinds, which the compiler then knows.
template <auto kOperate, Datum::Kind kLeft, Datum::Kind kRight>
std::size_t EachOfKinds(auto a, auto b, std::span<const Position> rows, Datum* out, Arena& arena) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Datum x = a(rows[i]);
    const Datum y = b(rows[i]);
    if (x.kind != kLeft || y.kind != kRight) return i;
    out[rows[i]] = kOperate(Datum{kLeft, 0, x.as}, Datum{kRight, 0, y.as}, arena);
  }
  return rows.size();
}

template <auto kOperate>
void EachOf(auto a, auto b, std::span<const Position> rows, Datum* out, Arena& arena) {
  using enum Datum::Kind;
  rows = rows.subspan(EachOfKinds<kOperate, kInt, kInt>(a, b, rows, out, arena));
  rows = rows.subspan(EachOfKinds<kOperate, kFloat, kInt>(a, b, rows, out, arena));
  rows = rows.subspan(EachOfKinds<kOperate, kFloat, kFloat>(a, b, rows, out, arena));
  for (const Position row : rows) out[row] = kOperate(a(row), b(row), arena);
}

template <auto kOperate, typename Values>
[[gnu::flatten]] void Each(Values a, Values b, std::span<const Position> rows, Datum* out,
                           Arena& arena) {
  const auto left = [a](Position row) { return a[row]; };
  if (b.mask == 0)
    return EachOf<kOperate>(left, [y = b[0]](Position) { return y; }, rows, out, arena);
  EachOf<kOperate>(left, [b](Position row) { return b.data[row]; }, rows, out, arena);
}

// Compares a column with one text. Whether a row matches cannot be predicted, so it is not branched
// on: the equal strings of a dictionary are the same bytes, and most others differ at once.
void EachEqualsText(const Datum* values, Datum text, bool equal, std::span<const Position> rows,
                    Datum* out) {
  const char* known = nullptr;
  for (const Position row : rows) {
    const Datum value = values[row];
    if (value.kind != Datum::kStr || value.size == 0) {
      out[row] = Datum::Bool(!equal);
      continue;
    }
    const std::uint64_t unlike =
        (value.size ^ text.size) | static_cast<std::uint8_t>(*value.as.chars ^ *text.as.chars);
    const auto matches = [&] {
      return static_cast<int>(unlike == 0) & static_cast<int>(value.as.chars == known);
    };
    if (static_cast<int>(unlike == 0) != matches() && value.text() == text.text())
      known = value.as.chars;
    out[row] = Datum::Bool((matches() != 0) == equal);
  }
}

// Writes the rows whose value has this truth to `out`, which may be where `rows` are.
std::span<const Position> Select(const auto& values, std::span<const Position> rows, bool truth,
                                 Position* out) {
  std::size_t count = 0;
  for (const Position row : rows) {
    out[count] = row;
    count += Truth(values[row]) == truth ? 1 : 0;
  }
  return {out, count};
}

}  // namespace

Evaluator::Evaluator(Expression expression)
    : expression_(std::move(expression)),
      columns_(expression_.program_->schema.size()),
      locals_(expression_.program_->locals),
      results_(ColumnBatch::kCapacity),
      scratch_(expression_.program_->root.depth) {}

const Datum* Evaluator::Run(const ColumnBatch& batch) {
  const Expression::Program& program = *expression_.program_;
  const Effort effort;
  arena_.Reset();
  if (batch.rows.empty()) return results_.data();
  for (const std::size_t field : program.fields) {
    columns_[field] = batch.columns[field];
    const FieldType& type = program.schema[field].type;
    if (type.kind < FieldType::kArray) continue;
    const std::span<Datum> expanded = arena_.Items(batch.rows.back() + 1);
    for (const Position row : batch.rows)
      expanded[row] = Expand(columns_[field][row], type, arena_);
    columns_[field] = expanded.data();
  }
  if (program.root.kind == Node::kField) return columns_[program.root.slot];
  VisitInto(program.root, batch.rows, results_.data(), 0);
  return results_.data();
}

Datum Evaluator::Run(const Row& row) {
  const Expression::Program& program = *expression_.program_;
  const Effort effort;
  arena_.Reset();
  for (const std::size_t field : program.fields) {
    const FieldType& type = program.schema[field].type;
    Datum& value = arena_.Items(1)[0] = Expand(Datum::Of(row[field], type), type, arena_);
    columns_[field] = &value;
  }
  Frame frame{arena_, columns_, 0, locals_};
  return Evaluate(program.root, frame);
}

Evaluator::Values Evaluator::Visit(const Node& node, Rows rows, Datum* out, std::size_t depth) {
  if (node.kind == Node::kConstant) return {&node.constant, 0};
  if (node.kind == Node::kField) return {columns_[node.slot]};
  if (node.kind == Node::kBinary || (node.kind == Node::kCompare && node.ops.size() == 1)) {
    Operate(node, rows, out, depth);
  } else if (node.kind == Node::kAnd || node.kind == Node::kOr) {
    Logic(node, rows, out, depth);
  } else if (node.kind == Node::kIf) {
    Choose(node, rows, out, depth);
  } else {
    Frame frame{arena_, columns_, 0, locals_};
    for (const Position row : rows) {
      frame.row = row;
      out[row] = Evaluate(node, frame);
    }
  }
  return {out};
}

void Evaluator::VisitInto(const Node& node, Rows rows, Datum* out, std::size_t depth) {
  const Values values = Visit(node, rows, out, depth);
  if (values.data == out) return;
  for (const Position row : rows) out[row] = values[row];
}

void Evaluator::Operate(const Node& node, Rows rows, Datum* out, std::size_t depth) {
  const Values a = Visit(node.children[0], rows, out, depth + 1);
  const Values b = Visit(node.children[1], rows, ScratchAt(depth).values.data(), depth + 1);
  using enum Op;
  const Op op = node.ops[0];
  const bool with_text = a.mask != 0 && b.mask == 0 && b[0].kind == Datum::kStr && b[0].size > 0;
  if (with_text && (op == kEqual || op == kNotEqual))
    return EachEqualsText(a.data, b[0], op == kEqual, rows, out);
  switch (op) {
    case kAdd:
      return Each<Calculate<kAdd, std::plus<>>>(a, b, rows, out, arena_);
    case kSubtract:
      return Each<Calculate<kSubtract, std::minus<>>>(a, b, rows, out, arena_);
    case kMultiply:
      return Each<Calculate<kMultiply, std::multiplies<>>>(a, b, rows, out, arena_);
    case kDivide:
      return Each<Calculate<kDivide, std::divides<>>>(a, b, rows, out, arena_);
    case kEqual:
      return Each<Relate<kEqual, std::equal_to<>>>(a, b, rows, out, arena_);
    case kNotEqual:
      return Each<Relate<kNotEqual, std::not_equal_to<>>>(a, b, rows, out, arena_);
    case kLess:
      return Each<Relate<kLess, std::less<>>>(a, b, rows, out, arena_);
    case kLessOrEqual:
      return Each<Relate<kLessOrEqual, std::less_equal<>>>(a, b, rows, out, arena_);
    case kGreater:
      return Each<Relate<kGreater, std::greater<>>>(a, b, rows, out, arena_);
    case kGreaterOrEqual:
      return Each<Relate<kGreaterOrEqual, std::greater_equal<>>>(a, b, rows, out, arena_);
    default:
      for (const Position row : rows) {
        out[row] = op < kEqual ? Binary(op, a[row], b[row], arena_)
                               : Datum::Bool(Compare(op, a[row], b[row]));
      }
  }
}

void Evaluator::Logic(const Node& node, Rows rows, Datum* out, std::size_t depth) {
  for (const Node& child : node.children) {
    VisitInto(child, rows, out, depth + 1);
    if (&child == &node.children.back()) return;
    rows = Select(out, rows, node.kind == Node::kAnd, ScratchAt(depth).rows.data());
  }
}

void Evaluator::Choose(const Node& node, Rows rows, Datum* out, std::size_t depth) {
  Scratch& scratch = ScratchAt(depth);
  const Values condition = Visit(node.children[0], rows, scratch.values.data(), depth + 1);
  for (const bool truth : {true, false}) {
    VisitInto(node.children[truth ? 1 : 2], Select(condition, rows, truth, scratch.rows.data()),
              out, depth + 1);
  }
}

Evaluator::Scratch& Evaluator::ScratchAt(std::size_t depth) {
  Scratch& scratch = scratch_[depth];
  scratch.values.resize(ColumnBatch::kCapacity);
  scratch.rows.resize(ColumnBatch::kCapacity);
  return scratch;
}

}  // namespace joist::expr
