#pragma once

#include "joist/model/registry.h"

namespace joist {

// Declares the readers and writers of files, under Beam YAML's names.
void RegisterIoTransforms(Registry& registry);

}  // namespace joist
