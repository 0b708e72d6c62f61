#pragma once

// All the core transforms.

#include "joist/transforms/core/assert_that.h"
#include "joist/transforms/core/batch_elements.h"
#include "joist/transforms/core/co_group_by_key.h"
#include "joist/transforms/core/combine.h"
#include "joist/transforms/core/combiners.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/core/map.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/core/reshuffle.h"
#include "joist/transforms/core/side_input.h"
#include "joist/transforms/core/test_stream.h"
#include "joist/transforms/core/window_into.h"
