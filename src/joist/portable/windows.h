#pragma once

#include "joist/model/windowing.h"
#include "joist/portable/message_names.h"

namespace joist::portable {

void ToProto(const WindowFn& fn, pb::FunctionSpec& proto);
// Throws UsageError for a function that is not one of Beam's four standard ones.
WindowFn FromProto(const pb::FunctionSpec& proto);

// All but the ids of the window coder and the environment.
void ToProto(const Windowing& windowing, pb::WindowingStrategy& proto);
// A trigger that Joist lacks is read as the nearest that it has.
Windowing FromProto(const pb::WindowingStrategy& proto);

}  // namespace joist::portable
