#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "joist/base/yaml.h"
#include "joist/model/bytes.h"
#include "joist/model/column_batch.h"

namespace joist::rows {

// The accumulators of one function of Combine, for groups that are numbered from 0.
class Accumulators {
 public:
  virtual ~Accumulators() = default;

  virtual void Grow(std::size_t groups) = 0;
  virtual void Clear() = 0;
  virtual std::size_t bytes() const = 0;

  // Adds the value of each of `rows` to the group at the same place in `groups`. Raises Fault for a
  // value that the function cannot take.
  virtual void Add(const Datum* values, std::span<const ColumnBatch::Position> rows,
                   const std::uint32_t* groups) = 0;
  virtual void Encode(std::size_t group, ByteWriter& out) const = 0;

  // These two work on a single total: Merge adds what Encode wrote, and Extract starts anew.
  virtual void Merge(ByteReader& in) = 0;
  virtual void Extract(const FieldType& type, Value& out) = 0;
};

struct Aggregate {
  // The function that `name` names, for values of a type. Refuses what does not fit.
  static Aggregate Find(const YamlNode& name, const FieldType& input);
  static Aggregate Counting();

  FieldType result;
  std::function<std::unique_ptr<Accumulators>()> make;
};

}  // namespace joist::rows
