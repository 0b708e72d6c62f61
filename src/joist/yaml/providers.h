#pragma once

#include <map>
#include <optional>
#include <string>

#include "joist/base/yaml.h"

namespace joist::yaml {

// A transform that a `yaml` provider defines as a template of others.
struct Provided {
  // The transform that a use with this `config` stands for. `use` is where to report a fault.
  YamlNode Expand(const YamlNode& config, const YamlNode& use) const;

  YamlNode definition;
  std::string folder;
  // The provider's type, if it is one that needs another runtime. Only a use of it is refused.
  std::optional<YamlNode> unsupported;
};

using Providers = std::map<std::string, Provided, std::less<>>;

// Adds those of a `providers` list, which stands in a file in `folder`.
void AddProviders(const YamlNode& list, const std::string& folder, Providers& providers);

}  // namespace joist::yaml
