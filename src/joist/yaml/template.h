#pragma once

// The part of Jinja that docs/yaml.md lists, on the expressions of expr/. It is written here so
// that an error in the result can name the template's own line, and values print as Python's do.

#include <string>
#include <vector>

#include "joist/base/yaml.h"

namespace joist::yaml {

// Maps of variables. A later one hides the names of an earlier one.
using Variables = std::vector<YamlNode>;

// Renders a template. Those that it includes are looked for in `folder`, and then in the working
// folder. Throws UsageError, at the template's line; an undefined name is one.
YamlSource Render(YamlSource source, const Variables& variables, const std::string& folder);

// Reads a file of no more than YamlNode::kMostBytes. Throws UsageError.
YamlSource ReadSource(const std::string& path);

}  // namespace joist::yaml
