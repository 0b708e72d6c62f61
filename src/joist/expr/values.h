#pragma once

// Between Datums and what outlives them: Values, bytes and YAML.

#include "joist/base/yaml.h"
#include "joist/expr/arena.h"
#include "joist/model/bytes.h"

namespace joist::expr {

// Turns a Datum::kHeld of this type into a list, dict or row. Any other is returned as it is.
Datum Expand(Datum value, const FieldType& type, Arena& arena);
Datum Expand(const Row& row, Arena& arena);

// The node, which must outlive the result, with maps as dicts.
Datum FromYaml(const YamlNode& node, Arena& arena);

// Overwrites `out`, reusing its buffers. An int serves as a float and a dict as a row, whose absent
// fields are null. Raises TypeError for what does not fit. A Datum::kHeld must have that very type.
void Store(Datum value, const FieldType& type, Value& out);
// Whether Store would take it unchanged, as can be told without looking inside.
bool IsStoredAs(Datum value, const FieldType& type);

// Bytes that need no type to be read back. With `out.is_key`, equal numbers give equal bytes, and a
// whole float reads back as an int. Not for a Datum::kHeld.
void EncodeDatum(Datum value, ByteWriter& out);
// Text in the result points into the bytes.
Datum DecodeDatum(ByteReader& in, Arena& arena);

}  // namespace joist::expr
