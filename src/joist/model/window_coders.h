#pragma once

#include "joist/model/coder.h"
#include "joist/model/window.h"

namespace joist {

// Beam's interval window: the end, then the length.
template <>
struct Coder<Window> {
  static void Encode(Window window, ByteWriter& out);
  static void Decode(ByteReader& in, Window& window);
};

template <>
struct Coder<Pane> {
  static void Encode(const Pane& pane, ByteWriter& out);
  static void Decode(ByteReader& in, Pane& pane);
};

}  // namespace joist
