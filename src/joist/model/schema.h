#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace joist {

struct Field;

// The named, typed fields of a row. Equal schemas share one immortal description, so a Schema is
// as cheap to copy and compare as a pointer. Thread-safe.
class Schema {
 public:
  Schema() = default;
  // Throws Error when two fields have the same name.
  explicit Schema(std::vector<Field> fields);

  std::span<const Field> fields() const;
  std::size_t size() const;
  const Field& operator[](std::size_t index) const;

  std::optional<std::size_t> Find(std::string_view name) const;
  // Throws UsageError, listing the fields, when there is none of that name.
  std::size_t IndexOf(std::string_view name) const;

  // Such as "{id: int64, tags: array<string>?}".
  std::string ToString() const;

  bool operator==(const Schema&) const = default;

 private:
  const std::vector<Field>* fields_ = nullptr;
};

// Beam's schema types.
struct FieldType {
  enum Kind {
    kBool,
    kByte,
    kInt16,
    kInt32,
    kInt64,
    kFloat,
    kDouble,
    kString,
    kBytes,
    kArray,
    kMap,
    kRow
  };

  static FieldType ArrayOf(FieldType element);
  static FieldType MapOf(FieldType key, FieldType value);
  static FieldType RowOf(Schema schema);
  FieldType Nullable() const;

  std::string ToString() const;
  bool operator==(const FieldType&) const = default;

  Kind kind = kString;
  bool nullable = false;
  std::vector<FieldType> children;  // An array's element, or a map's key and value.
  Schema schema;                    // A row's fields.
  std::string logical;  // What the value stands for, such as "timestamp-micros"; else empty.
};

struct Field {
  std::string name;
  FieldType type;

  bool operator==(const Field&) const = default;
};

inline std::span<const Field> Schema::fields() const {
  return fields_ == nullptr ? std::span<const Field>() : *fields_;
}
inline std::size_t Schema::size() const { return fields().size(); }
inline const Field& Schema::operator[](std::size_t index) const { return (*fields_)[index]; }

}  // namespace joist
