#include <gtest/gtest.h>

#include "joist/transforms/core/assert_that.h"
#include "joist/transforms/ml/ml.h"
#include "tests/storage/scratch_folder.h"
#include "tests/transforms/ml/support.h"

namespace joist {
namespace {

// Fields of a protobuf message, all short.
std::string Number(int field, char value) { return {static_cast<char>(field << 3), value}; }
std::string Nested(int field, const std::string& bytes) {
  return std::string{static_cast<char>(field << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// An ONNX model that gives y = -x, both float[N, 1].
std::string NegatingModel() {
  const std::string shape = Nested(1, Nested(2, "N")) + Nested(1, Number(1, 1));
  const std::string type = Nested(2, Nested(1, Number(1, 1) + Nested(2, shape)));
  const std::string node = Nested(1, "x") + Nested(2, "y") + Nested(4, "Neg");
  const std::string graph = Nested(1, node) + Nested(2, "g") + Nested(11, Nested(1, "x") + type) +
                            Nested(12, Nested(1, "y") + type);
  return Number(1, 9) + Nested(7, graph) + Nested(8, Number(2, 19));
}

TEST(MlManualTest, TheSampleValidatesScalesAndScores) {
  const storage::ScratchFolder folder;
  const std::string artifacts = folder / "artifacts";
  const std::string model = folder / "model.onnx";
  storage::Put(model, NegatingModel());
  Pipeline pipeline;
  const PCollection<Row> rows = ColumnOf(pipeline, kWhole, {10, 30});

#include "sample.inc"

  AssertThat(errors).IsEmpty();
  EXPECT_THAT(Collect(scored), testing::UnorderedElementsAre(
                                   Row(scored.schema(), {Value::List{-1.0}, Value::List{1.0}}),
                                   Row(scored.schema(), {Value::List{1.0}, Value::List{-1.0}})));
}

}  // namespace
}  // namespace joist
