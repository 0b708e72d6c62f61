#include "joist/expr/expression.h"

#include <algorithm>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/setting_error.h"
#include "joist/expr/check.h"
#include "joist/expr/parser.h"
#include "joist/expr/program.h"

namespace joist::expr {
namespace {

constexpr const char* kCallables =
    "a callable is \"lambda row: ...\", or a def whose body is one return";

void FindFields(const Node& node, std::vector<std::size_t>& fields) {
  if (node.kind == Node::kField && !std::ranges::contains(fields, node.slot))
    fields.push_back(node.slot);
  for (const Node& child : node.children) FindFields(child, fields);
}

void SkipImports(Scanner& in) {
  while (in.Take("import")) {
    if (in.Take("apache_beam")) {
      if (in.Take("as")) in.Expect("beam");
    } else if (!in.Take("math")) {
      Refuse(in.Here(), "only math and apache_beam can be imported");
    }
  }
}

// Reads up to a function's expression, and gives the name of its parameter.
std::string TakeHeading(Scanner& in) {
  SkipImports(in);
  const bool is_def = in.Take("def");
  if (is_def) {
    in.TakeName();
    in.Expect("(");
  } else if (!in.Take("lambda")) {
    Refuse(in.Here(), "this callable is not supported", kCallables);
  }
  std::string row = in.TakeName();
  if (is_def) in.Expect(")");
  in.Expect(":");
  if (is_def && !in.Take("return")) Refuse(in.Here(), "statements are not supported", kCallables);
  return row;
}

// Outside brackets, Python ends a function's expression with its line.
void RefuseSecondLine(std::string_view text, std::size_t start, Arena& constants) {
  for (std::size_t end = text.find('\n', start); end != std::string_view::npos;
       end = text.find('\n', end + 1)) {
    if (text[end - 1] == '\\') continue;
    if (Scanner(text, end).Rest().empty()) return;
    Scanner line(text.substr(0, end), start);
    try {
      Parser(line, constants).Expressions();
    } catch (const SettingError&) {
      return;  // The line leaves something open, so it can only go on.
    }
    Refuse(Scanner(text, end).Here(), "statements are not supported", kCallables);
  }
}

void CheckLength(std::string_view text) {
  if (text.size() <= kLongestExpression) return;
  Refuse(0, Formatted("the expression is longer than {} bytes", FormatCount(kLongestExpression)));
}

template <typename Program>
std::shared_ptr<const Program> Build(Scanner in, std::string_view text, const Scope& scope) {
  const auto program = std::make_shared<Program>(std::string(text), scope.schema);
  if (scope.row.empty() && scope.schema.Find(text)) {
    program->root = {.kind = Node::kName, .name = program->text};  // Such as "first name".
  } else {
    if (!scope.row.empty()) RefuseSecondLine(text, in.Here(), program->constants);
    Parser parser(in, program->constants);
    program->root = text.starts_with("lambda") ? parser.Expression() : parser.Expressions();
    if (!in.Rest().empty()) in.RefuseNext("the end");
  }
  program->locals = Check(program->root, scope, program->constants);
  FindFields(program->root, program->fields);
  return program;
}

}  // namespace

Expression Expression::Compile(std::string_view text, Schema schema) {
  CheckLength(text);
  Expression expression;
  expression.program_ = Build<Program>({text, 0}, text, {schema});
  return expression;
}

Expression Expression::CompileCallable(std::string_view text, Schema schema) {
  CheckLength(text);
  Scanner in(text, 0);
  const Scope scope{schema, TakeHeading(in)};
  Expression expression;
  expression.program_ = Build<Program>(in, text, scope);
  return expression;
}

const std::string& Expression::text() const { return program_->text; }

const FieldType& Expression::type() const { return program_->root.type; }

std::optional<std::size_t> Expression::field() const {
  return program_->root.kind == Node::kField ? std::optional(program_->root.slot) : std::nullopt;
}

void Expression::MarkFields(FieldMask& mask) const {
  for (const std::size_t field : program_->fields) mask[field] = true;
}

}  // namespace joist::expr
