#pragma once

#include <string>
#include <utility>
#include <vector>

#include "joist/base/yaml.h"
#include "joist/model/registry.h"

namespace joist::yaml {

using Settings = std::vector<std::pair<std::string, Value>>;

// The settings that a `config` map gives a built-in, each converted by its declared type. The keys
// in `others` are allowed too, and left out.
Settings BindSettings(const YamlNode& config, const TransformSpec& spec,
                      std::vector<std::string> others);

}  // namespace joist::yaml
