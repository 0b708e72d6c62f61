// Reads a list of rows and then a list of expressions, a line each. For each expression it prints a
// line of JSON: why it is refused, or for each row the repr of its value or "!" and what it raises.

#include <iostream>
#include <string>
#include <vector>

#include "joist/expr/expression.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"

namespace joist::expr {
namespace {

YamlNode ReadLine() {
  std::string line;
  std::getline(std::cin, line);
  return YamlNode::Parse({.text = line, .is_setting = true});
}

// Runs the rows at these positions together, as a step does.
std::vector<std::string> RunAsColumns(const Expression& expression, const std::vector<Row>& rows,
                                      const std::vector<ColumnBatch::Position>& positions) {
  const Schema schema = rows[0].schema();
  std::vector<std::vector<Datum>> storage(schema.size());
  std::vector<const Datum*> columns;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    for (const Row& row : rows) storage[i].push_back(Datum::Of(row[i], schema[i].type));
    columns.push_back(storage[i].data());
  }
  Evaluator evaluator(expression);
  const Datum* values = evaluator.Run({columns, positions});
  std::vector<std::string> results(rows.size());
  for (const auto position : positions) results[position] = Repr(values[position]);
  return results;
}

// The outcome for one row, which must not depend on the way in which it is run.
std::string Outcome(const Expression& expression, const std::vector<Row>& rows,
                    ColumnBatch::Position position) {
  const auto attempt = [](const auto& run) -> std::string {
    try {
      return run();
    } catch (const Fault& fault) {
      return "!" + fault.type;
    }
  };
  Evaluator evaluator(expression);
  std::string alone = attempt([&] { return Repr(evaluator.Run(rows[position])); });
  if (alone != attempt([&] { return RunAsColumns(expression, rows, {position})[position]; }))
    return "?columns differ";
  const auto type = StoredType(expression.type());
  if (!type || alone.starts_with('!')) return alone;
  try {
    Value stored;
    Store(evaluator.Run(rows[position]), *type, stored);
    return alone;
  } catch (const Fault&) {
    return "?unfit " + alone;
  }
}

std::string Judge(const std::string& text, const std::vector<Row>& rows) {
  std::string json;
  try {
    const Expression expression = Expression::Compile(text, rows[0].schema());
    std::vector<std::string> outcomes;
    std::vector<ColumnBatch::Position> good;
    for (const auto position : ColumnBatch::FirstRows(rows.size())) {
      outcomes.push_back(Outcome(expression, rows, position));
      if (outcomes.back().find_first_of("!?") != 0) good.push_back(position);
    }
    const std::vector<std::string> together = RunAsColumns(expression, rows, good);
    for (const auto position : good) {
      if (together[position] != outcomes[position]) outcomes[position] = "?batch differs";
    }
    for (const std::string& outcome : outcomes)
      AppendQuoted(outcome, json += json.empty() ? "[" : ",");
    return json + "]";
  } catch (const SettingError& error) {
    AppendQuoted(error.message(), json);
    return json;
  }
}

void Run() {
  Arena arena;
  const YamlNode given = ReadLine();
  const Datum all = FromYaml(given, arena);
  const FieldType type = *StoredType(ItemType(TypeOf(all)));
  std::vector<Row> rows;
  for (const Datum item : all.items()) {
    Value row;
    Store(item, type, row);
    rows.push_back(row.AsRow());
  }
  const YamlNode expressions = ReadLine();
  for (const YamlNode& text : expressions.items())
    std::cout << Judge(text.AsString(), rows) << '\n';
}

}  // namespace
}  // namespace joist::expr

int main() { joist::expr::Run(); }
