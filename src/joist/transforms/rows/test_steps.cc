// Create, LogForTesting and AssertEqual.

#include <array>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"
#include "joist/formats/json.h"
#include "joist/transforms/core/assert_that.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/rows/canonical.h"
#include "joist/transforms/rows/parts.h"
#include "joist/transforms/rows/row_step.h"

namespace joist::rows {
namespace {

// What is not a map becomes the field "element".
Datum RowOf(const YamlNode& node, expr::Arena& arena) {
  const Datum value = expr::FromYaml(node, arena);
  return node.is_map() ? value
                       : arena.Keep(Datum::kDict, std::array{Datum::Text("element"), value});
}

Schema SchemaOfElements(const YamlNode& elements, expr::Arena& arena) {
  FieldType all = expr::NoType();
  for (const YamlNode& element : elements.items()) {
    all = expr::Unify(all, expr::TypeOf(RowOf(element, arena)));
    for (const Field& field : all.schema.fields()) {
      if (expr::StoredType(field.type)) continue;
      element.Fail(Formatted("the field \"{}\" has values of several types", field.name),
                   "a field has one type: put all its values in quotes to make them text");
    }
  }
  return expr::StoredType(all)->schema;
}

RowCollections ExpandCreate(Pipeline& pipeline, const Row& config,
                            const RowCollections& /*inputs*/) {
  const YamlNode elements = ParseSetting(config, "elements");
  expr::Arena arena;
  const FieldType type = FieldType::RowOf(SchemaOfElements(elements, arena));
  const auto rows = std::make_shared<std::vector<Row>>();
  for (const YamlNode& element : elements.items()) {
    try {
      Value row;
      expr::Store(RowOf(element, arena), type, row);
      rows->push_back(row.AsRow());
    } catch (const expr::Fault& fault) {
      element.Fail(fault.message);
    }
  }
  const auto emit = [rows](const std::string& /*impulse*/, Output<Row>& out) {
    for (const Row& row : *rows) out(row);
  };
  const auto created = (pipeline | Impulse() | ParDo(emit).Named("Emit")).WithSchema(type.schema);
  return {{"output",
           config["reshuffle"].AsBool() && rows->size() > 1 ? created | Reshuffle() : created}};
}

RowCollections ExpandLog(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const std::string& level = config["level"].AsString();
  if (level != "ERROR" && level != "INFO" && level != "DEBUG") {
    throw SettingError({"level"}, "the level is ERROR, INFO or DEBUG");
  }
  const auto body = [shown = level != "DEBUG", prefix = config["prefix"].AsString()](
                        const Row& row, RowStep::Outputs out, Context& /*context*/) {
    if (shown) Log(prefix + formats::ToJson(row));
    out[0](row);
  };
  return RowStep{body, {input.schema()}}.ApplyAsBuiltIn(input);
}

RowCollections ExpandAssert(Pipeline& /*pipeline*/, const Row& config,
                            const RowCollections& inputs) {
  internal::Encodings expected;
  expr::Arena arena;
  const YamlNode elements = ParseSetting(config, "elements");
  for (const YamlNode& element : elements.items())
    expected.push_back(Canonical(RowOf(element, arena)));
  const auto describe = [](const Row& row, Output<std::string>& out) {
    thread_local expr::Arena own;
    own.Reset();
    out(Canonical(expr::Expand(row, own)));
  };
  internal::CheckAll(inputs.at("input") | ParDo(describe).Named("Describe"),
                     [expected](const internal::Encodings& actual) {
                       internal::ExpectSameElements(actual, expected, [](std::string_view text) {
                         return std::string(text);
                       });
                     });
  return {};
}

}  // namespace

void RegisterTestSteps(Registry& registry) {
  registry.Add({.name = "Create",
                .description = "Gives the listed rows.",
                .config = {{"elements", AnyType(),
                            "A list of maps. Any other value becomes the field \"element\"."},
                           {"reshuffle", BoolType(),
                            "Whether to spread the rows over all threads and workers.", true}},
                .outputs = {"output"},
                .expand = ExpandCreate});
  registry.Add(
      {.name = "LogForTesting",
       .description = "Prints each row as JSON on standard error, and passes it on.",
       .config = {{"level", StringType(), "ERROR, INFO, or DEBUG, which prints nothing.", "INFO"},
                  {"prefix", StringType(), "What each line starts with.", ""}},
       .inputs = {"input"},
       .outputs = {"output", "errors"},
       .expand = ExpandLog});
  registry.Add(
      {.name = "AssertEqual",
       .description = "Fails the job unless its input has exactly these rows, in any order.",
       .config = {{"elements", AnyType(), "As for Create. A null field may be left out."}},
       .inputs = {"input"},
       .expand = ExpandAssert});
}

}  // namespace joist::rows
