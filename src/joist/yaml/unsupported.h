#pragma once

// What Beam YAML has and Joist lacks, and what to write in its place.

#include <string>
#include <string_view>
#include <vector>

#include "joist/model/registry.h"

namespace joist::yaml {

// As Registry::Find, but the error for one of Beam's transforms says what to do. `others` are
// further names to suggest.
const TransformSpec& FindTransform(const Registry& registry, const std::string& name,
                                   std::vector<std::string> others = {});

// Empty unless this is a setting of Beam's that the transform lacks.
std::string AdviceOnSetting(std::string_view transform, std::string_view setting);

}  // namespace joist::yaml
