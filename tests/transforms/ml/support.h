#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "joist/formats/json.h"
#include "joist/launch/job.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/map.h"

namespace joist {

inline const FieldType kReal{.kind = FieldType::kDouble, .nullable = true};
inline const FieldType kWhole{.kind = FieldType::kInt64, .nullable = true};
inline const FieldType kText{.kind = FieldType::kString, .nullable = true};

// Rows of one field, "x".
inline PCollection<Row> ColumnOf(Pipeline& pipeline, const FieldType& type,
                                 const std::vector<Value>& values) {
  const Schema schema({{"x", type}});
  std::vector<Row> rows;
  rows.reserve(values.size());
  for (const Value& value : values) rows.push_back(Row(schema, std::vector<Value>(1, value)));
  return (pipeline | Create(rows)).WithSchema(schema);
}

// Runs the pipeline, and gives the rows after checking them against their declared schema.
inline std::vector<Row> Collect(const PCollection<Row>& rows) {
  std::mutex mutex;
  std::vector<Row> all;
  rows | Reshuffle() | Map([&](const Row& row) {
    const std::scoped_lock lock(mutex);
    all.push_back(row);
  });
  Run(rows.pipeline());
  return all;
}

// The field "x" of each, as JSON.
inline std::vector<std::string> CollectX(const PCollection<Row>& rows) {
  std::vector<std::string> texts;
  for (const Row& row : Collect(rows)) {
    formats::AppendJson(row["x"], rows.schema()[0].type, texts.emplace_back());
  }
  return texts;
}

inline auto FailsWith(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace joist
