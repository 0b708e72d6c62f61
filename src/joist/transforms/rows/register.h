#pragma once

#include "joist/model/registry.h"

namespace joist {

// Adds Beam YAML's standard transforms on rows: Create, Filter, MapToFields, Combine, Join and the
// others of docs/transforms.md.
void RegisterRowTransforms(Registry& registry);

}  // namespace joist
