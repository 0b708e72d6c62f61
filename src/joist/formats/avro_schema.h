#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/formats/decimal.h"
#include "joist/model/schema.h"

namespace joist::formats {

inline constexpr std::string_view kAvroMagic = "Obj\x01";
inline constexpr std::size_t kAvroSyncBytes = 16;

// One type of an Avro schema, with the type of the values that stand for it.
struct AvroType {
  enum Kind {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kFixed,
    kEnum,
    kArray,
    kMap,  // Also an array of key-value records that is marked as a map.
    kRecord,
    kOptional,   // A union with at most one branch besides null.
    kUnion,      // Any other union: a row in which one field is set.
    kRecursive,  // A record within itself, which no FieldType can describe: JSON text.
  };

  Kind kind = kNull;
  FieldType type;
  std::string name;
  std::vector<const AvroType*> children;  // Fields, branches, an element, or a key and a value.
  std::vector<std::string> symbols;
  std::size_t size = 0;                // Of a fixed.
  std::optional<DecimalType> decimal;  // Of bytes or a fixed.
  std::optional<std::size_t> null_branch;
  std::size_t weight = 1;  // How many types it holds once every name is spelled out.
  int depth = 0;           // How many levels of types lie within it, likewise.
};

class AvroSchema {
 public:
  // Throws UsageError.
  explicit AvroSchema(std::string_view json);
  AvroSchema(const AvroSchema&) = delete;

  // A record. A schema that is none gets one around it, with the single field "value".
  const AvroType& root() const { return *root_; }

 private:
  std::deque<AvroType> types_;
  const AvroType* root_ = nullptr;
};

// The Avro schema for rows, as JSON.
std::string DeriveAvroSchema(Schema schema);

}  // namespace joist::formats
