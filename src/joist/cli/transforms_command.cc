#include <utility>

#include "joist/cli/builtins.h"
#include "joist/cli/commands.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/yaml/reference.h"
#include "joist/yaml/unsupported.h"

namespace joist::cli {

int TransformsCommand(Arguments arguments) {
  std::string name;
  bool markdown = false;
  Flags flags("joist transforms", "List the transforms that a pipeline can use, or describe one",
              "transforms");
  flags.Add("NAME", &name, "The transform whose settings to show");
  flags.Add("--markdown", &markdown, "Print the reference page of them all");
  if (!flags.Parse(std::move(arguments))) return 0;
  const Registry& registry = AllBuiltIns();
  PrintLine("{}", markdown       ? yaml::ReferencePage(registry)
                  : name.empty() ? yaml::ListTransforms(registry)
                                 : yaml::DescribeTransform(yaml::FindTransform(registry, name)));
  return 0;
}

}  // namespace joist::cli
