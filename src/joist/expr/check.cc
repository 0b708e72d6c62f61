#include "joist/expr/check.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"

namespace joist::expr {
namespace {

constexpr std::size_t kHeaviestType = 10'000;
// Each node holds its own copy of its type.
constexpr std::size_t kHeaviestExpression = 1'000'000;

using Kind = Datum::Kind;

FieldType Present(FieldType type) {
  type.nullable = IsMixed(type);
  return type;
}

// Whether its values, other than None, are all of one kind.
bool IsKnown(const Node& node) {
  return KindOf(node.type) != Datum::kUndefined && KindOf(node.type) != Datum::kNone;
}

// A value of the node's kind. An operation that raises TypeError on it would on any other.
Datum Sample(const Node& node) {
  const Kind kind = KindOf(node.type);
  if (kind == Datum::kFloat) return Datum::Float(1);
  return kind <= Datum::kInt ? Datum{kind, 0, {.integer = 1}} : Datum::Text("", kind);
}

auto NamesOf(Schema schema) { return std::views::transform(schema.fields(), &Field::name); }

bool IsTextConstant(const Node& node) {
  return node.kind == Node::kConstant && node.constant.kind == Datum::kStr;
}

void RefuseLogical(const Node& node) {
  if (!IsLogical(node.type)) return;
  Refuse(node.offset, Formatted("expressions cannot compute with {}", node.type.logical),
         "int() or float() gives the stored number");
}

// One odd cell makes a column of prices text, and Python would then take "2.5" * 2 for "2.52.5".
void RefuseRepeatedField(const Node& node) {
  if (node.kind != Node::kField || KindOf(node.type) != Datum::kStr) return;
  Refuse(node.offset, "this field is text, which * would repeat",
         "convert it with int() or float(), or put it in str() to repeat it");
}

// Python's order of a set is not one that another program could follow.
void RefuseSet(const Node& node) {
  if (node.kind != Node::kCall || node.name != "set") return;
  Refuse(node.offset, "a set has no order", "put it in sorted()");
}

class Checker {
 public:
  Checker(const Scope& scope, Arena& constants) : scope_(scope), constants_(constants) {}

  std::size_t locals() const { return most_locals_; }

  // `looped` says that the value is only looped over, so that a list may stand in for an iterator.
  void Visit(Node& node, bool looped = false) {
    try {
      node.type = TypeNode(node, looped);
    } catch (const Fault& fault) {
      const bool has_text = std::ranges::any_of(
          node.children, [](const Node& child) { return KindOf(child.type) == Datum::kStr; });
      const bool formats = node.kind == Node::kBinary && node.ops[0] == Op::kModulo &&
                           KindOf(node.children[0].type) == Datum::kStr;
      const bool converts = has_text && !formats && node.kind != Node::kCall;
      Refuse(node.offset, fault.message, converts ? "convert with int(), float() or str()" : "");
    }
    const std::size_t weight = Weight(node.type);
    weight_ += weight;
    if (weight_ > kHeaviestExpression || (!node.children.empty() && weight > kHeaviestType)) {
      Refuse(node.offset, "this value has too many parts");
    }
  }

 private:
  FieldType TypeNode(Node& node, bool looped) {
    switch (node.kind) {
      case Node::kConstant:
        return TypeOf(node.constant);
      case Node::kName:
        return Name(node);
      case Node::kAttribute:
        return Attribute(node);
      case Node::kCall:
        return Call(node, looped);
      case Node::kCompare:
        return Comparison(node);
      case Node::kGenerator:
        if (!looped) Refuse(node.offset, "a generator is not supported here", "use [ and ]");
        [[fallthrough]];
      case Node::kListComprehension:
        return Comprehension(node);
      case Node::kSet:
        Refuse(node.offset, "a set is supported only after \"in\"", "use a list");
      default:
        for (Node& child : node.children) Visit(child);
        return OfChildren(node);
    }
  }

  FieldType OfChildren(Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.kind) {
      case Node::kUnary:
      case Node::kBinary:
        return Arithmetic(node);
      case Node::kIndex:
      case Node::kSlice:
        return Subscript(node);
      case Node::kNot:
        RefuseLogical(children[0]);
        return ScalarType(Datum::kBool);
      case Node::kAnd:
      case Node::kOr: {
        FieldType all = children.back().type;
        for (const Node& child : std::span(children).first(children.size() - 1)) {
          RefuseLogical(child);
          all = Unify(all, node.kind == Node::kOr ? Present(child.type) : child.type);
        }
        return all;
      }
      case Node::kIf:
        RefuseLogical(children[0]);
        return Unify(children[1].type, children[2].type);
      case Node::kJoin:
        std::ranges::for_each(children, RefuseLogical);
        return ScalarType(Datum::kStr);
      case Node::kList:
      case Node::kTuple:
        return Sequence(node);
      default:
        return Mapping(node);
    }
  }

  bool IsLocal(const std::string& name) const {
    return std::ranges::contains(locals_, name, &Field::name);
  }
  bool IsModule(const Node& node, std::string_view module) const {
    return node.kind == Node::kName && node.name == module && !IsLocal(node.name) &&
           (scope_.row.empty() ? !scope_.schema.Find(module) : scope_.row != module);
  }

  FieldType BindField(Node& node, const std::string& name) const {
    const auto index = scope_.schema.Find(name);
    if (!index) {
      const bool constant = name == "true" || name == "false" || name == "null";
      Refuse(node.offset, Formatted("there is no field \"{}\"", name),
             constant ? "write True, False or None" : Suggest(name, NamesOf(scope_.schema)));
    }
    node = {.kind = Node::kField, .offset = node.offset, .slot = *index};
    return scope_.schema[*index].type;
  }

  FieldType Name(Node& node) {
    for (std::size_t slot = locals_.size(); slot-- > 0;) {
      if (locals_[slot].name != node.name) continue;
      node.kind = Node::kLocal;
      node.slot = slot;
      return locals_[slot].type;
    }
    if (scope_.row.empty()) return BindField(node, node.name);
    if (node.name != scope_.row) {
      Refuse(node.offset, Formatted("there is no name \"{}\"", node.name),
             Formatted("a field is {}.{}", scope_.row, node.name));
    }
    node.kind = Node::kRow;
    for (const Field& field : scope_.schema.fields()) {
      node.children.push_back({.constant = Datum::Text(field.name)});
      Node& value = node.children.emplace_back();
      value.type = BindField(value, field.name);
    }
    return FieldType::RowOf(scope_.schema);
  }

  FieldType Attribute(Node& node) {
    Node& owner = node.children[0];
    if (IsModule(owner, "math")) return MathConstant(node);
    if (owner.kind == Node::kName && owner.name == scope_.row && !IsLocal(owner.name)) {
      return BindField(node, node.name);
    }
    Visit(owner);
    if (!IsKnown(owner)) return MixedType();
    const Schema schema = owner.type.schema;
    if (KindOf(owner.type) != Datum::kRow) {
      Refuse(node.offset, Formatted("a value of type {} has no field \"{}\"",
                                    TypeName(KindOf(owner.type)), node.name));
    }
    if (const auto index = schema.Find(node.name)) return schema[*index].type;
    Refuse(node.offset, Formatted("there is no field \"{}\"", node.name),
           Suggest(node.name, NamesOf(schema)));
  }

  static FieldType MathConstant(Node& node) {
    const std::vector<std::string> names = {"pi", "e", "inf", "nan"};
    const std::array values = {std::numbers::pi, std::numbers::e, ParseFloat("inf"),
                               ParseFloat("nan")};
    const auto found = std::ranges::find(names, node.name);
    if (found == names.end()) {
      Refuse(node.offset, Formatted("math.{} is not supported", node.name),
             Suggest(node.name, names));
    }
    node = {.offset = node.offset, .constant = Datum::Float(values[found - names.begin()])};
    return ScalarType(Datum::kFloat);
  }

  FieldType Arithmetic(Node& node) {
    std::ranges::for_each(node.children, RefuseLogical);
    const Node& left = node.children.front();
    const Node& right = node.children.back();
    if (IsMixed(left.type) || IsMixed(right.type)) return MixedType();
    if (!IsKnown(left) || !IsKnown(right)) return NoType();
    const Op op = node.ops[0];
    if (node.kind == Node::kUnary) {
      FieldType type = TypeOf(Unary(op, Sample(left)));
      if (left.kind == Node::kConstant)
        node = {.offset = node.offset, .constant = Unary(op, left.constant)};
      return type;
    }
    const Datum result = Binary(op, Sample(left), Sample(right), constants_);
    if (op == Op::kMultiply) std::ranges::for_each(node.children, RefuseRepeatedField);
    if (op == Op::kPower && right.kind == Node::kConstant && right.constant.number() < 0) {
      return ScalarType(Datum::kFloat);
    }
    if (!result.is_sequence()) return ScalarType(result.kind);
    FieldType type = op == Op::kAdd ? Unify(left.type, right.type)
                                    : (Sample(left).is_sequence() ? left : right).type;
    type.children.resize(1);
    return Present(type);
  }

  FieldType Comparison(Node& node) {
    Visit(node.children[0]);
    for (std::size_t i = 0; i < node.ops.size(); ++i) {
      const Op op = node.ops[i];
      const Node& left = node.children[i];
      Node& right = node.children[i + 1];
      const bool looped = (op == Op::kIn || op == Op::kNotIn) && i + 1 == node.ops.size();
      if (looped && right.kind == Node::kSet) right.kind = Node::kTuple;
      Visit(right, looped && right.kind != Node::kGenerator);
      if (op == Op::kIs || op == Op::kIsNot) {
        if (right.kind == Node::kConstant && right.constant.kind <= Datum::kBool) continue;
        Refuse(right.offset, "\"is\" is supported only before None, True or False", "use ==");
      }
      RefuseLogical(left);
      RefuseLogical(right);
      if (IsKnown(left) && IsKnown(right)) Compare(op, Sample(left), Sample(right));
    }
    return ScalarType(Datum::kBool);
  }

  FieldType Subscript(const Node& node) {
    std::ranges::for_each(node.children, RefuseLogical);
    const Node& owner = node.children[0];
    const Node& index = node.children[1];
    if (!IsKnown(owner)) return Present(owner.type);
    const Kind kind = KindOf(owner.type);
    if (kind == Datum::kRow) Refuse(node.offset, "a row has no [ ]", "name its field after a dot");
    if (kind == Datum::kDict && node.kind == Node::kIndex) {
      const auto field =
          IsTextConstant(index) ? owner.type.schema.Find(index.constant.text()) : std::nullopt;
      return field ? owner.type.schema[*field].type : ValueType(owner.type);
    }
    Slice(Sample(owner), {}, {}, {}, constants_);
    for (const Node& bound : std::span(node.children).subspan(1)) {
      if (IsKnown(bound) && !Sample(bound).is_integer())
        Refuse(bound.offset, "an index must be an integer");
    }
    FieldType type = Present(owner.type);
    const std::int64_t size = std::ssize(type.children) - 1;
    if (node.kind == Node::kSlice) {
      if (size > 0) type.children.resize(1);
      return type;
    }
    const std::int64_t at = index.constant.integer() + (index.constant.integer() < 0 ? size : 0);
    return index.kind == Node::kConstant && at >= 0 && at < size ? type.children[at + 1]
                                                                 : ItemType(type);
  }

  FieldType Sequence(Node& node) {
    std::vector<FieldType> types;
    std::vector<Datum> constants;
    for (const Node& child : node.children) {
      types.push_back(child.type);
      if (child.kind == Node::kConstant) constants.push_back(child.constant);
    }
    const bool is_list = node.kind == Node::kList;
    if (constants.size() == types.size()) {
      node = {.offset = node.offset,
              .constant = constants_.Keep(is_list ? Datum::kList : Datum::kTuple, constants)};
    }
    const FieldType tuple = TupleType(types);
    return is_list ? FieldType::ArrayOf(ItemType(tuple)) : tuple;
  }

  // A dict whose keys are all spelled out is stored as a row, so its values may differ in type.
  static FieldType Mapping(const Node& node) {
    std::vector<Field> fields;
    FieldType map = FieldType::MapOf(NoType(), NoType());
    for (std::size_t i = 0; i < node.children.size(); i += 2) {
      const Node& key = node.children[i];
      const FieldType& value = node.children[i + 1].type;
      map = FieldType::MapOf(Unify(map.children[0], key.type), Unify(map.children[1], value));
      if (IsTextConstant(key) &&
          !std::ranges::contains(fields, key.constant.text(), &Field::name)) {
        fields.push_back({std::string(key.constant.text()), value});
      }
    }
    if (node.kind == Node::kRow) return FieldType::RowOf(Schema(std::move(fields)));
    if (fields.empty() || 2 * fields.size() < node.children.size()) return map;
    return RecordType(Schema(std::move(fields)));
  }

  FieldType Comprehension(Node& node) {
    const std::size_t outer = locals_.size();
    for (Node& clause : std::span(node.children).subspan(1)) {
      Node& source = clause.children[0];
      // A generator's items would come too early, and so might raise where Python does not.
      Visit(source, clause.kind == Node::kFor && source.kind != Node::kGenerator);
      RefuseLogical(source);
      RefuseSet(source);
      if (clause.kind != Node::kFor) continue;
      if (IsKnown(source)) Iterate(Sample(source), constants_);
      const FieldType item = ItemType(source.type);
      const std::size_t count = clause.names.size();
      clause.slot = locals_.size();
      for (std::size_t i = 0; i < count; ++i) {
        const bool each_known = item.children.size() == count + 1;
        locals_.push_back({clause.names[i], count == 1   ? item
                                            : each_known ? item.children[i + 1]
                                                         : ItemType(item)});
      }
    }
    most_locals_ = std::max(most_locals_, locals_.size());
    Visit(node.children[0]);
    locals_.resize(outer);
    return FieldType::ArrayOf(node.children[0].type);
  }

  FieldType MakeRow(Node& node) {
    if (node.names.size() != node.children.size()) Refuse(node.offset, "Row() takes only keywords");
    std::vector<Node> values = std::exchange(node.children, {});
    for (std::size_t i = 0; i < values.size(); ++i) {
      node.children.push_back({.constant = constants_.Keep(node.names[i])});
      node.children.push_back(std::move(values[i]));
    }
    node.kind = Node::kRow;
    return TypeNode(node, false);
  }

  FieldType Call(Node& node, bool looped) {
    std::string prefix = node.name.starts_with('.') ? "." : "";
    for (const std::string module : {"math", "beam", "apache_beam"}) {
      if (prefix != "." || !IsModule(node.children[0], module)) continue;
      node.children.erase(node.children.begin());
      if (module != "math" && node.name == ".Row") return MakeRow(node);
      node.name.insert(0, module);
      prefix = module + '.';
    }
    node.function = FindFunction(node.name);
    if (node.function == nullptr) {
      Refuse(node.offset, Formatted("{}() is not supported", node.name),
             Suggest(node.name.substr(prefix.size()), FunctionNames(prefix)));
    }
    if (node.function->lazy && !looped) {
      Refuse(node.offset, Formatted("the result of {}() can only be looped over", node.name),
             node.name == "set" ? "put it in sorted()" : "put it in list()");
    }
    node.function->CheckCount(node.children.size(), node.names);
    std::vector<FieldType> types;
    types.reserve(node.children.size());
    for (std::size_t i = 0; i < node.children.size(); ++i) types.push_back(Argument(node, i));
    return node.function->result(types);
  }

  FieldType Argument(Node& call, std::size_t index) {
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::contains(names, call.name);
    };
    Node& argument = call.children[index];
    const bool extreme = is({"min", "max"}) && call.children.size() == 1;
    bool looped = call.function->Parameter(index) == 'e' || extreme;
    if (argument.kind == Node::kGenerator) {
      looped = looped && !is({"len", "zip", "enumerate", "reversed"});
      if (is({"any", "all"}))
        argument.stop = is({"any"}) ? Node::Stop::kAtTrue : Node::Stop::kAtFalse;
    }
    Visit(argument, looped);
    if (!is({"sorted", "len", "min", "max", "any", "all", "set"})) RefuseSet(argument);
    if (!is({"int", "float"})) RefuseLogical(argument);
    if (IsKnown(argument)) {
      call.function->CheckKind(index, Sample(argument));
      if (extreme) Iterate(Sample(argument), constants_);
    }
    return argument.type;
  }

  const Scope& scope_;
  Arena& constants_;
  std::vector<Field> locals_;
  std::size_t most_locals_ = 0;
  std::size_t weight_ = 0;
};

}  // namespace

std::size_t Check(Node& root, const Scope& scope, Arena& constants) {
  Checker checker(scope, constants);
  checker.Visit(root);
  return checker.locals();
}

}  // namespace joist::expr
