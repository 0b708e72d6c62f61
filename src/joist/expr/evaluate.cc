#include "joist/expr/evaluate.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/text.h"

namespace joist::expr {
namespace {

Arguments EvaluateAll(const Node& node, Frame& frame) {
  const std::span<Datum> values = frame.arena.Items(node.children.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = Evaluate(node.children[i], frame);
  return values;
}

// In a template, a dot and brackets are the same, and what is missing fails only when it is used.
Datum Member(Datum owner, Datum key, Arena& arena) {
  if (owner.kind == Datum::kUndefined) RaiseType(owner, "");
  try {
    return Index(owner, key);
  } catch (const Fault&) {
    return arena.Keep(Formatted("this {} has no {}", TypeName(owner.kind), Repr(key)),
                      Datum::kUndefined);
  }
}

Datum Attribute(const Node& node, Frame& frame) {
  const Datum owner = Evaluate(node.children[0], frame);
  const Datum name = Datum::Text(node.name);
  if (frame.environment != nullptr) return Member(owner, name, frame.arena);
  if (const Datum* value = owner.kind == Datum::kRow ? Lookup(owner, name) : nullptr) return *value;
  Raise("AttributeError",
        Formatted("'{}' object has no attribute '{}'", TypeName(owner.kind), node.name));
}

Datum Chain(const Node& node, Frame& frame) {
  Datum left = Evaluate(node.children[0], frame);
  for (std::size_t i = 0; i < node.ops.size(); ++i) {
    const Datum right = Evaluate(node.children[i + 1], frame);
    if (!Compare(node.ops[i], left, right)) return Datum::Bool(false);
    left = right;
  }
  return Datum::Bool(true);
}

Datum Logic(const Node& node, Frame& frame) {
  for (const Node& child : std::span(node.children).first(node.children.size() - 1)) {
    const Datum value = Evaluate(child, frame);
    if (Truth(value) == (node.kind == Node::kOr)) return value;
  }
  return Evaluate(node.children.back(), frame);
}

Datum Join(const Node& node, Frame& frame) {
  std::string text;
  for (const Node& child : node.children) {
    const Datum part = Evaluate(child, frame);
    part.kind == Datum::kStr ? text.append(part.text()) : text.append(Repr(part));
    Arena::CheckSize(text.size());
  }
  return frame.arena.Keep(text);
}

// Runs the clauses from `index` on. Returns false once no more items are wanted.
bool Loop(const Node& node, std::size_t index, Frame& frame, std::vector<Datum>& items) {
  if (index == node.children.size()) {
    items.push_back(Evaluate(node.children[0], frame));
    return node.stop == Node::Stop::kNever ||
           Truth(items.back()) != (node.stop == Node::Stop::kAtTrue);
  }
  const Node& clause = node.children[index];
  const Datum source = Evaluate(clause.children[0], frame);
  if (clause.kind == Node::kWhen) return !Truth(source) || Loop(node, index + 1, frame, items);
  for (const Datum& item : Iterate(source, frame.arena)) {
    frame.arena.Charge(sizeof item);
    std::ranges::copy(Unpack(item, clause.names.size(), frame.arena), &frame.locals[clause.slot]);
    if (!Loop(node, index + 1, frame, items)) return false;
  }
  return true;
}

}  // namespace

Arguments Unpack(const Datum& value, std::size_t count, Arena& arena) {
  if (count == 1) return {&value, 1};
  const Arguments items = Iterate(value, arena);
  if (items.size() == count) return items;
  Raise("ValueError", Formatted("cannot unpack {} values into {} names", items.size(), count));
}

Datum Evaluate(const Node& node, Frame& frame) {
  Effort::Spend();
  const auto child = [&](std::size_t index) { return Evaluate(node.children[index], frame); };
  switch (node.kind) {
    case Node::kConstant:
      return node.constant;
    case Node::kName:
      return frame.environment->Find(node.name);
    case Node::kField:
      return frame.columns[node.slot][frame.row];
    case Node::kLocal:
      return frame.locals[node.slot];
    case Node::kAttribute:
      return Attribute(node, frame);
    case Node::kIndex: {
      const std::array both = {child(0), child(1)};
      return frame.environment != nullptr ? Member(both[0], both[1], frame.arena)
                                          : Index(both[0], both[1]);
    }
    case Node::kSlice: {
      const std::array all = {child(0), child(1), child(2), child(3)};
      return Slice(all[0], all[1], all[2], all[3], frame.arena);
    }
    case Node::kUnary:
      return Unary(node.ops[0], child(0));
    case Node::kBinary: {
      const std::array both = {child(0), child(1)};
      return Binary(node.ops[0], both[0], both[1], frame.arena);
    }
    case Node::kCompare:
      return Chain(node, frame);
    case Node::kNot:
      return Datum::Bool(!Truth(child(0)));
    case Node::kAnd:
    case Node::kOr:
      return Logic(node, frame);
    case Node::kIf:
      return child(Truth(child(0)) ? 1 : 2);
    case Node::kList:
      return Datum::Items(Datum::kList, EvaluateAll(node, frame));
    case Node::kTuple:
    case Node::kSet:
      return Datum::Items(Datum::kTuple, EvaluateAll(node, frame));
    case Node::kDict:
      return MakeDict(EvaluateAll(node, frame), frame.arena);
    case Node::kRow:
      return Datum::Items(Datum::kRow, EvaluateAll(node, frame));
    case Node::kCall:
      if (node.function == nullptr) return frame.environment->Call(node, EvaluateAll(node, frame));
      return node.function->Call(EvaluateAll(node, frame), frame.arena);
    case Node::kJoin:
      return Join(node, frame);
    default:
      std::vector<Datum> items;
      Loop(node, 1, frame, items);
      return frame.arena.Keep(Datum::kList, items);
  }
}

}  // namespace joist::expr
