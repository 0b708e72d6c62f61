#include "joist/cli/builtins.h"

#include "joist/transforms/components/preprocess.h"
#include "joist/transforms/dataset/images_job.h"
#include "joist/transforms/dataset/plan_shards.h"
#include "joist/transforms/dataset/write_shards.h"
#include "joist/transforms/image/image_steps.h"
#include "joist/transforms/io/register.h"
#include "joist/transforms/ml/ml.h"
#include "joist/transforms/rows/register.h"
#include "joist/transforms/text/clean_captions.h"

namespace joist::cli {

const Registry& AllBuiltIns() {
  static const Registry all = [] {
    Registry registry;
    RegisterIoTransforms(registry);
    RegisterRowTransforms(registry);
    RegisterCleanCaptions(registry);
    RegisterPrepareImages(registry);
    RegisterImageSteps(registry);
    dataset::RegisterPlanShards(registry);
    RegisterMlTransforms(registry);
    components::RegisterPreprocessCaptions(registry);
    dataset::RegisterWriteShards(registry, dataset::TakeFolderOfPipeline);
    return registry;
  }();
  return all;
}

}  // namespace joist::cli
