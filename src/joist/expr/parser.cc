#include "joist/expr/parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/text.h"

namespace joist::expr {
namespace {

using enum Op;

// From the loosest binding to the tightest. In a template, kInvert stands for "~".
const std::vector<std::vector<Op>> kPythonLevels = {
    {kBitOr},          {kBitXor},
    {kBitAnd},         {kShiftLeft, kShiftRight},
    {kAdd, kSubtract}, {kMultiply, kFloorDivide, kDivide, kModulo}};
const std::vector<std::vector<Op>> kJinjaLevels = {
    {kAdd, kSubtract}, {kInvert}, {kMultiply, kFloorDivide, kDivide, kModulo}, {kPower}};

void CheckDepth(std::size_t depth, std::size_t at) {
  if (depth <= kDeepestExpression) return;
  Refuse(at, Formatted("the expression nests deeper than {} levels", kDeepestExpression),
         "split it over several steps");
}

void Add(Node& parent, Node child) {
  parent.depth = std::max(parent.depth, child.depth + 1);
  CheckDepth(parent.depth, parent.offset);
  parent.children.push_back(std::move(child));
}

Node Make(Node::Kind kind, std::size_t at, auto... children) {
  Node node{.kind = kind, .offset = at};
  (Add(node, std::move(children)), ...);
  return node;
}

Node With(Op op, Node node) {
  node.ops.push_back(op);
  return node;
}

Node Named(std::string name, Node node) {
  node.name = std::move(name);
  return node;
}

Node Constant(Datum value, std::size_t at) { return {.offset = at, .constant = value}; }

std::vector<Node> Only(Node node) {
  std::vector<Node> nodes;
  nodes.push_back(std::move(node));
  return nodes;
}

}  // namespace

// Bounds the parser's own recursion, which brackets deepen without adding nodes.
class Parser::Level {
 public:
  explicit Level(Parser& parser) : depth_(parser.depth_) {
    CheckDepth(++depth_, parser.in_.Here());
  }
  Level(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  std::size_t& depth_;
};

Node Parser::Expressions() {
  const std::size_t at = in_.Here();
  Node first = Expression();
  if (!in_.Sees(",")) return first;
  Node tuple = Make(Node::kTuple, at, std::move(first));
  while (in_.Take(",") && !in_.Rest().empty()) Add(tuple, Expression());
  return tuple;
}

Node Parser::Expression() {
  Node value = Disjunction();
  const std::size_t at = in_.Here();
  if (!in_.Take("if")) return value;
  const Level level(*this);
  Node condition = Disjunction();
  const bool has_else = !jinja_ || in_.Sees("else");
  if (has_else) in_.Expect("else");
  return Make(Node::kIf, at, std::move(condition), std::move(value),
              has_else ? Expression() : Text("", at));
}

Node Parser::Disjunction() {
  Node first = Conjunction();
  if (!in_.Sees("or")) return first;
  Node any = Make(Node::kOr, in_.Here(), std::move(first));
  while (in_.Take("or")) Add(any, Conjunction());
  return any;
}

Node Parser::Conjunction() {
  Node first = Negation();
  if (!in_.Sees("and")) return first;
  Node all = Make(Node::kAnd, in_.Here(), std::move(first));
  while (in_.Take("and")) Add(all, Negation());
  return all;
}

Node Parser::Negation() {
  const Level level(*this);
  const std::size_t at = in_.Here();
  return in_.Take("not") ? Make(Node::kNot, at, Negation()) : Comparison();
}

Node Parser::Comparison() {
  Node first = Arithmetic(0);
  const std::size_t at = in_.Here();
  std::optional<Op> op = TakeComparison();
  if (!op) return first;
  Node chain = Make(Node::kCompare, at, std::move(first));
  for (; op; op = TakeComparison()) {
    chain.ops.push_back(*op);
    Add(chain, Arithmetic(0));
  }
  return chain;
}

std::optional<Op> Parser::TakeComparison() {
  for (const Op op : {kEqual, kNotEqual, kLessOrEqual, kGreaterOrEqual, kLess, kGreater, kIn}) {
    if (in_.Take(Spelling(op))) return op;
  }
  if (in_.Take("is")) return in_.Take("not") ? kIsNot : kIs;
  if (!in_.Take("not")) return std::nullopt;
  in_.Expect("in");
  return kNotIn;
}

Node Parser::Arithmetic(std::size_t level) {
  const auto& levels = jinja_ ? kJinjaLevels : kPythonLevels;
  if (level == levels.size()) return jinja_ ? Filters(Signed()) : Signed();
  for (Node left = Arithmetic(level + 1);;) {
    const std::size_t at = in_.Here();
    const bool tag_ends = jinja_ && (in_.Sees("%}") || in_.Sees("-%}") || in_.Sees("-}}"));
    const auto op = std::ranges::find_if(
        levels[level], [&](Op each) { return !tag_ends && in_.Take(Spelling(each)); });
    if (op == levels[level].end()) return left;
    left = *op == kInvert
               ? Named("~", Make(Node::kCall, at, std::move(left), Arithmetic(level + 1)))
               : With(*op, Make(Node::kBinary, at, std::move(left), Arithmetic(level + 1)));
  }
}

Node Parser::Signed() {
  const std::size_t start = in_.Here();
  for (const Op op : {kAdd, kSubtract, kInvert}) {
    if (!in_.Take(Spelling(op))) continue;
    const Level level(*this);
    return With(op, Make(Node::kUnary, start, Signed()));
  }
  Node base = Postfix();
  const std::size_t at = in_.Here();
  if (jinja_ || !in_.Take("**")) return base;
  const Level level(*this);
  return With(kPower, Make(Node::kBinary, at, std::move(base), Signed()));
}

Node Parser::Filters(Node value) {
  while (true) {
    const bool is_test = in_.Take("is");
    if (!is_test && !in_.Take("|")) return value;
    const bool negated = is_test && in_.Take("not");
    const std::size_t at = in_.Here();
    const std::string name = (is_test ? "?" : "|") + in_.TakeName();
    value = in_.Take("(") ? Call(name, at, Only(std::move(value)))
                          : Named(name, Make(Node::kCall, at, std::move(value)));
    if (negated) value = Make(Node::kNot, at, std::move(value));
  }
}

Node Parser::Postfix() {
  for (Node value = Atom();;) {
    const std::size_t at = in_.Here();
    if (in_.Take("[")) {
      value = Subscript(std::move(value), at);
    } else if (in_.Take(".")) {
      const std::size_t name_at = in_.Here();
      std::string name = in_.TakeName();
      value = in_.Take("(")
                  ? Call('.' + name, name_at, Only(std::move(value)))
                  : Named(std::move(name), Make(Node::kAttribute, name_at, std::move(value)));
    } else if (in_.Take("(")) {
      if (value.kind != Node::kName) Refuse(at, "only functions and methods can be called");
      value = Call(value.name, value.offset, {});
    } else {
      return value;
    }
  }
}

Node Parser::Subscript(Node value, std::size_t at) {
  const auto bound = [&] {
    return in_.Sees(":") || in_.Sees("]") ? Constant({}, at) : Expression();
  };
  Node node = Make(Node::kIndex, at, std::move(value), in_.Sees(":") ? bound() : Expression());
  if (in_.Take(":")) {
    node.kind = Node::kSlice;
    Add(node, bound());
    Add(node, in_.Take(":") ? bound() : Constant({}, at));
  }
  in_.Expect("]");
  return node;
}

Node Parser::Call(std::string name, std::size_t at, std::vector<Node> arguments) {
  Node call = Named(std::move(name), Make(Node::kCall, at));
  for (Node& argument : arguments) Add(call, std::move(argument));
  while (!in_.Sees(")")) {
    Node argument = Expression();
    if (argument.kind == Node::kName && in_.Take("=")) {
      if (std::ranges::contains(call.names, argument.name)) {
        Refuse(argument.offset, "this keyword is repeated");
      }
      call.names.push_back(argument.name);
      argument = Expression();
    } else if (!call.names.empty()) {
      Refuse(argument.offset, "an argument without a keyword follows one with");
    } else if (in_.Sees("for")) {
      argument = Comprehension(Node::kGenerator, std::move(argument));
    }
    Add(call, std::move(argument));
    if (!in_.Take(",")) break;
  }
  in_.Expect(")");
  return call;
}

Node Parser::Atom() {
  const std::size_t at = in_.Here();
  if (const auto number = in_.TakeNumber()) return Constant(*number, at);
  if (const auto quote = in_.TakeOpeningQuote()) return Strings(*quote, at);
  if (in_.Take("None") || (jinja_ && in_.Take("none"))) return Constant({}, at);
  if (in_.Take("True") || (jinja_ && in_.Take("true"))) return Constant(Datum::Bool(true), at);
  if (in_.Take("False") || (jinja_ && in_.Take("false"))) return Constant(Datum::Bool(false), at);
  if (in_.Take("(")) return Bracketed(Node::kTuple, at, ")");
  if (in_.Take("[")) return Bracketed(Node::kList, at, "]");
  if (in_.Take("{")) return Braced(at);
  if (in_.PeekWord().empty()) in_.RefuseNext("a value");
  return Named(in_.TakeName(), Make(Node::kName, at));
}

Node Parser::Bracketed(Node::Kind kind, std::size_t at, std::string_view closing) {
  Node node = Make(kind, at);
  while (!in_.Sees(closing)) {
    Node item = Expression();
    if (node.children.empty() && in_.Sees("for")) {
      node = Comprehension(kind == Node::kList ? Node::kListComprehension : Node::kGenerator,
                           std::move(item));
      break;
    }
    if (node.children.empty() && kind == Node::kTuple && in_.Take(")")) return item;
    Add(node, std::move(item));
    if (!in_.Take(",")) break;
  }
  in_.Expect(closing);
  return node;
}

Node Parser::Braced(std::size_t at) {
  Node node = Make(Node::kDict, at);
  while (!in_.Sees("}")) {
    const bool first = node.children.empty();
    Add(node, Expression());
    if (first && !in_.Sees(":")) node.kind = Node::kSet;
    if (node.kind == Node::kDict) {
      in_.Expect(":");
      Add(node, Expression());
    }
    if (first && in_.Sees("for")) {
      const bool is_set = node.kind == Node::kSet;
      node.kind = Node::kTuple;
      Node items = Comprehension(Node::kGenerator, std::move(is_set ? node.children[0] : node));
      in_.Expect("}");
      return Named(is_set ? "set" : "dict", Make(Node::kCall, at, std::move(items)));
    }
    if (!in_.Take(",")) break;
  }
  in_.Expect("}");
  return node;
}

std::vector<std::string> Parser::Targets() {
  const bool bracketed = in_.Take("(");
  std::vector<std::string> names = {in_.TakeName()};
  while (in_.Take(",")) names.push_back(in_.TakeName());
  if (bracketed) in_.Expect(")");
  return names;
}

Node Parser::Comprehension(Node::Kind kind, Node item) {
  if (jinja_) Refuse(in_.Here(), "a template has no comprehensions");
  const std::size_t start = item.offset;
  for (Node node = Make(kind, start, std::move(item));;) {
    const std::size_t at = in_.Here();
    if (in_.Take("for")) {
      std::vector<std::string> names = Targets();
      in_.Expect("in");
      Add(node, Make(Node::kFor, at, Disjunction()));
      node.children.back().names = std::move(names);
    } else if (in_.Take("if")) {
      Add(node, Make(Node::kWhen, at, Disjunction()));
    } else {
      return node;
    }
    CheckDepth(++node.depth, at);  // Each clause runs within the one before.
  }
}

Node Parser::Strings(Scanner::Quote quote, std::size_t at) {
  Node join = Make(Node::kJoin, at);
  std::string text;
  for (std::optional next = quote; next; next = in_.TakeOpeningQuote()) {
    if (next->bytes != quote.bytes) Refuse(at, "bytes and text cannot be joined");
    if (next->formatted && jinja_) Refuse(at, "a template has no f-strings");
    while (!in_.TakeText(*next, text)) {
      Add(join, Text(std::exchange(text, {}), at));
      Add(join, FormattedField(in_.position()));
    }
  }
  if (join.children.empty()) return Text(text, at, quote.bytes ? Datum::kBytes : Datum::kStr);
  Add(join, Text(text, at));
  return join;
}

// After the opening brace.
Node Parser::FormattedField(std::size_t at) {
  Node value = Expressions();
  if (in_.Take("!")) {
    const bool repr = in_.Take("r");
    if (!repr) in_.Expect("s");
    value = Named(repr ? "repr" : "str", Make(Node::kCall, at, std::move(value)));
  }
  if (in_.Sees("=")) Refuse(in_.Here(), "{value=} is not supported");
  if (in_.Take(":")) {
    const std::size_t spec_at = in_.position();
    const std::string_view spec = in_.raw_rest().substr(0, in_.raw_rest().find_first_of("{}\\\n"));
    in_.MoveTo(spec_at + spec.size());
    if (!IsFormatSpec(spec) || !in_.raw_rest().starts_with('}')) {
      Refuse(spec_at, "this format is not supported");
    }
    value = Named("format", Make(Node::kCall, at, std::move(value), Text(spec, spec_at)));
  }
  in_.Expect("}");
  return value;
}

Node Parser::Text(std::string_view text, std::size_t at, Datum::Kind kind) {
  return Constant(constants_.Keep(text, kind), at);
}

}  // namespace joist::expr
