#pragma once

#include "joist/model/schema.h"
#include "joist/portable/message_names.h"

namespace joist::portable {

// Either way, Beam's row coder gives the same bytes for the two schemas.

// A logical type that Beam lacks becomes the type that holds it.
void ToProto(Schema schema, pb::Schema& proto);
// Throws UsageError, naming the field, for a type that Joist cannot read.
Schema FromProto(const pb::Schema& proto);

}  // namespace joist::portable
