#pragma once

// The wire format of tf.Example: Example{1: Features{1: map<string, Feature>}}, where a Feature
// holds one of three lists, each with its values in field 1.

#include <cstdint>

namespace joist::formats::tf_example {

// The field of Feature that holds each list.
enum ListKind { kNoList = 0, kBytesList = 1, kFloatList = 2, kInt64List = 3 };

enum WireType { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

constexpr std::uint64_t Tag(int field, WireType wire) { return field << 3 | wire; }

}  // namespace joist::formats::tf_example
