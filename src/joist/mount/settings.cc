#include "joist/mount/settings.h"

#include <algorithm>

#include "joist/base/units.h"
#include "joist/model/options.h"

namespace joist::mount {

Settings WithMachineDefaults(Settings settings) {
  const PipelineOptions machine = joist::WithMachineDefaults({});
  if (settings.cores == 0) settings.cores = machine.threads;
  if (settings.temp_dir.empty()) settings.temp_dir = machine.temp_folder;
  if (settings.memory_limit == 0) {
    settings.memory_limit = std::clamp(machine.memory_limit / 8, 64 * kMiB, 4 * kGiB);
  }
  return settings;
}

}  // namespace joist::mount
