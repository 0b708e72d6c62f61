#pragma once

// Steps that exist only in the graph that a portable runner sees.

#include <cstdint>
#include <string>

#include "joist/model/graph.h"

namespace joist::portable {

// A Reshuffle, for runners that have none of their own, is Pack, GroupByKey, Unpack. A packed
// element holds its timestamp, window and pane, and lies in the global window under some key.
using Packed = KV<std::int64_t, std::string>;
using PackedGroup = KV<std::int64_t, Iterable<std::string>>;
ElementType PackedType();
ElementType PackedGroupType();
Step::MakeOperator MakePack;
Step::MakeOperator MakeUnpack;

// Marks each group as its window's one pane, on time. For bounded input not every runner does.
Step::MakeOperator MakeOnlyPane;

// Emits nothing.
Step::MakeOperator MakeDrop;

// Gives Rows the schema of the output, which encodes like that of the input.
Step::MakeOperator MakeRecode;

// Takes Verbatim KV<sized nonce, window>, and puts the side input's window in place of the main
// one. The step's function is a WindowMapping.
struct WindowMapping {
  WindowFn side;
  bool main_is_global = true;
};
Step::MakeOperator MakeMapWindows;

}  // namespace joist::portable
