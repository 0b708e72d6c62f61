#pragma once

// What is known of a value before the job runs. These are FieldTypes, with a few that no field has.

#include <cstddef>
#include <optional>

#include "joist/model/column_batch.h"

namespace joist::expr {

// That of the items of an empty list. Nullable, it is the type of None.
FieldType NoType();
// That of values of several types, which may be computed with but not stored.
FieldType MixedType();
// An array whose children are the union of its items, then each of them.
FieldType TupleType(std::span<const FieldType> items);
// A dict with known keys. It is stored as a row.
FieldType RecordType(Schema fields);
// That of a bool, int, float, str or bytes.
FieldType ScalarType(Datum::Kind kind);

bool IsMixed(const FieldType& type);
// Whether it is a date, a decimal or the like, which Python has a class for and Joist has not.
bool IsLogical(const FieldType& type);
// Of its values other than None. Datum::kUndefined for a mixed type.
Datum::Kind KindOf(const FieldType& type);
// The number of types within it.
std::size_t Weight(const FieldType& type);

// A type that holds the values of both. An int and a float give a float, and rows give a row with
// the fields of both.
FieldType Unify(const FieldType& a, const FieldType& b);
// Of what a loop over it sees.
FieldType ItemType(const FieldType& type);
// Of what a dict holds.
FieldType ValueType(const FieldType& type);
FieldType TypeOf(Datum value);

// The type of a field for such values. Nullopt if it is mixed, at any depth.
std::optional<FieldType> StoredType(const FieldType& type);

}  // namespace joist::expr
