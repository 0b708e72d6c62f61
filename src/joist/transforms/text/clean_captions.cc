#include "joist/transforms/text/clean_captions.h"

#include "joist/transforms/core/par_do.h"
#include "joist/transforms/text/caption.h"

namespace joist {
namespace {

struct CleanFn {
  void Process(Row&& row, Output<Row>& out) const {
    if (!row[field].is_null()) row[field] = CleanCaption(row[field].AsString());
    out(std::move(row));
  }

  std::size_t field = 0;
};

RowCollections Expand(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const PCollection<Row>& rows = inputs.at("input");
  const CleanFn clean{.field = rows.schema().IndexOf(config["field"].AsString())};
  return {{"output", (rows | ParDo(clean).Named("Clean")).WithSchema(rows.schema())}};
}

}  // namespace

void RegisterCleanCaptions(Registry& registry) {
  registry.Add({.name = "CleanCaptions",
                .description = "Lower-cases text, deletes links and turns punctuation into commas.",
                .config = {{.name = "field",
                            .type = {FieldType::kString},
                            .description = "The field to clean",
                            .fallback = "caption"}},
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = Expand});
}

}  // namespace joist
