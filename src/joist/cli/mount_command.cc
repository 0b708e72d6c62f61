#include "joist/cli/commands.h"
#include "joist/cli/output.h"
#include "joist/mount/flags.h"
#include "joist/mount/scoped_mount.h"

namespace joist::cli {

int MountCommand(Arguments arguments) {  // NOLINT(performance-unnecessary-value-param)
  if (const std::optional<mount::Settings> settings = mount::ParseFlags(arguments)) {
    mount::RunMount(*settings);
  } else {
    PrintLine("{}", mount::FlagsHelp());
  }
  return 0;
}

int MountHelperCommand(const Arguments& arguments) {
  return MountCommand(mount::FlagsOfMountHelper(arguments));
}

}  // namespace joist::cli
