#pragma once

// The registry, for people.

#include <string>

#include "joist/model/registry.h"

namespace joist::yaml {

// A line for each transform.
std::string ListTransforms(const Registry& registry);
// One transform with its inputs, outputs and settings, for a terminal.
std::string DescribeTransform(const TransformSpec& spec);
// The whole of docs/transforms.md.
std::string ReferencePage(const Registry& registry);

}  // namespace joist::yaml
