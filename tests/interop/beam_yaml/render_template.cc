// render_template FILE VARIABLES: prints what a pipeline's file is once Jinja has run.

#include <cstdio>

#include "joist/storage/path.h"
#include "joist/yaml/template.h"

int main(int /*argc*/, char** argv) {
  using namespace joist;
  try {
    const YamlNode variables = YamlNode::Parse({.text = argv[2], .is_setting = true});
    const YamlSource result =
        yaml::Render(yaml::ReadSource(argv[1]), {variables}, storage::ParentPath(argv[1]));
    std::fputs(result.text.c_str(), stdout);
  } catch (const UsageError& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
