#pragma once

#include "joist/model/registry.h"

namespace joist {

// Adds CleanCaptions, which applies CleanCaption to one field of each row.
void RegisterCleanCaptions(Registry& registry);

}  // namespace joist
