#pragma once

// A runner spends microseconds on each element that it shuffles, far more than a combiner does. So
// a combiner's output is grouped in two steps: the runner gathers blocks of records by the hash of
// their keys, and the worker groups each bucket by key.
//
// A runner may hold a whole bucket in memory. They are so many that a terabyte of accumulators
// makes buckets of 64 MB; other groupings, which may be far larger, go to the runner key by key.

#include "joist/model/graph.h"

namespace joist::portable {

bool ShufflesInBlocks(const Step& step);

// From the GroupByKey's input to PackedType().
Step::MakeOperator MakeBlocks;
// From PackedGroupType() to the GroupByKey's output.
Step::MakeOperator MakeGroupsOfBlocks;

}  // namespace joist::portable
