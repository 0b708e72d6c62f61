#include "joist/model/window_coders.h"

namespace joist {
namespace {

// The high half of a pane's first byte: which indexes follow.
enum Indexes { kNone, kOne, kTwo };

}  // namespace

void Coder<Window>::Encode(Window window, ByteWriter& out) {
  Coder<Timestamp>::Encode(window.end, out);
  out.Varint((window.end - window.start).millis);
}

void Coder<Window>::Decode(ByteReader& in, Window& window) {
  Coder<Timestamp>::Decode(in, window.end);
  const auto length = static_cast<std::int64_t>(in.Varint());
  if (__builtin_sub_overflow(window.end.millis, length, &window.start.millis)) {
    ByteReader::ThrowDamaged();
  }
}

void Coder<Pane>::Encode(const Pane& pane, ByteWriter& out) {
  Indexes indexes = kTwo;
  if ((pane.index == 0 && pane.on_time_index == 0) || pane.timing == Pane::kUnknown) {
    indexes = kNone;
  } else if (pane.index == pane.on_time_index || pane.timing == Pane::kEarly) {
    indexes = kOne;
  }
  out.Byte(indexes << 4 | pane.timing << 2 | int{pane.is_last} << 1 | int{pane.is_first});
  if (indexes >= kOne) out.Varint(pane.index);
  if (indexes == kTwo) out.Varint(pane.on_time_index);
}

void Coder<Pane>::Decode(ByteReader& in, Pane& pane) {
  const std::uint8_t byte = in.Byte();
  if (byte >> 4 > kTwo) ByteReader::ThrowDamaged();
  pane = {.timing = static_cast<Pane::Timing>(byte >> 2 & 3),
          .is_first = (byte & 1) != 0,
          .is_last = (byte & 2) != 0};
  if (byte >> 4 >= kOne) pane.index = static_cast<std::int64_t>(in.Varint());
  pane.on_time_index = byte >> 4 == kTwo ? static_cast<std::int64_t>(in.Varint()) : pane.index;
  if (pane.timing == Pane::kEarly) pane.on_time_index = -1;
}

}  // namespace joist
