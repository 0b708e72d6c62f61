#pragma once

#include <optional>
#include <string>

#include "joist/expr/scanner.h"
#include "joist/expr/syntax.h"

namespace joist::expr {

// Jinja's expressions are Python's with a few changes. Its own forms become calls: "x | f(a)" of
// "|f", "x is t" of "?t", and "a ~ b" of "~".
enum class Dialect { kPython, kJinja };

// Reads expressions from a scanner, and leaves it at the first thing that cannot be part of one.
// `constants` takes the text of string literals.
class Parser {
 public:
  Parser(Scanner& scanner, Arena& constants, Dialect dialect = Dialect::kPython)
      : in_(scanner), constants_(constants), jinja_(dialect == Dialect::kJinja) {}

  Node Expression();
  // The same, or several with commas as a tuple.
  Node Expressions();
  // An expression that leaves a following "if" alone.
  Node Disjunction();
  // The names after a "for".
  std::vector<std::string> Targets();

 private:
  class Level;

  Node Conjunction();
  Node Negation();
  Node Comparison();
  std::optional<Op> TakeComparison();
  Node Arithmetic(std::size_t level);
  Node Signed();
  Node Filters(Node value);
  Node Postfix();
  Node Subscript(Node value, std::size_t at);
  Node Call(std::string name, std::size_t at, std::vector<Node> arguments);
  Node Atom();
  Node Bracketed(Node::Kind kind, std::size_t at, std::string_view closing);
  Node Braced(std::size_t at);
  Node Comprehension(Node::Kind kind, Node item);
  Node Strings(Scanner::Quote quote, std::size_t at);
  Node FormattedField(std::size_t at);
  Node Text(std::string_view text, std::size_t at, Datum::Kind kind = Datum::kStr);

  Scanner& in_;
  Arena& constants_;
  bool jinja_;
  std::size_t depth_ = 0;
};

}  // namespace joist::expr
