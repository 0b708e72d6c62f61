#include "joist/transforms/image/built_in.h"

namespace joist {
namespace {

RowCollections Apply(void (*add)(Registry&), const std::string& name, const Row& config,
                     const PCollection<Row>& input) {
  if (input.schema() == Schema()) {
    throw UsageError(name + " needs rows whose schema is declared",
                     {.help = "call WithSchema on the collection"});
  }
  Registry registry;
  add(registry);
  return registry.Apply(input.pipeline(), name, config, {{"input", input}});
}

}  // namespace

RowsToRows UseBuiltIn(void (*add)(Registry&), const std::string& name, const Row& config) {
  return {name, [=](const PCollection<Row>& input) {
            return Apply(add, name, config, input).at("output");
          }};
}

RowsToRowsAndErrors UseBuiltInWithErrors(void (*add)(Registry&), const std::string& name,
                                         const Row& config) {
  return {name, [=](const PCollection<Row>& input) {
            const RowCollections outputs = Apply(add, name, config, input);
            return RowsAndErrors{outputs.at("output"), outputs.at("errors")};
          }};
}

}  // namespace joist
