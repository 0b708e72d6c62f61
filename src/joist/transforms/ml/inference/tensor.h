#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/model/struct_schema.h"

namespace joist::ml {

// ONNX's element types, by their numbers there.
enum class Element {
  kUnsupported = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kHalf = 10,
  kDouble = 11,
  kUint32 = 12,
};

inline bool IsFloating(Element element) {
  return element == Element::kFloat || element == Element::kHalf || element == Element::kDouble;
}

// Calls `visit(T())` with the C++ type of a numeric element.
template <typename Visit>
auto VisitNumeric(Element element, const Visit& visit) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in their types
  switch (element) {
    case Element::kUint8:
      return visit(std::uint8_t());
    case Element::kInt8:
      return visit(std::int8_t());
    case Element::kUint16:
      return visit(std::uint16_t());
    case Element::kInt16:
      return visit(std::int16_t());
    case Element::kUint32:
      return visit(std::uint32_t());
    case Element::kInt32:
      return visit(std::int32_t());
    case Element::kInt64:
      return visit(std::int64_t());
    case Element::kBool:
      return visit(bool());
    case Element::kHalf:
      return visit(_Float16());
    case Element::kDouble:
      return visit(double());
    default:
      return visit(float());
  }
  // NOLINTEND(bugprone-branch-clone)
}

// The length of each axis. In what a model declares, kAnyLength leaves one open.
using Shape = std::vector<std::int64_t>;
inline constexpr std::int64_t kAnyLength = -1;

inline std::int64_t ElementCount(std::span<const std::int64_t> shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

// Such as "[?, 3, 224, 224]".
inline std::string ToString(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t length : shape) {
    text += (text.empty() ? "" : ", ") + (length == kAnyLength ? "?" : std::to_string(length));
  }
  return "[" + text + "]";
}

// Elements in row-major order: in `texts` if they are strings, else in `bytes`.
struct Tensor {
  // Adds `count` elements for the caller to fill.
  template <typename T>
  T* Extend(std::size_t count) {
    bytes.resize(bytes.size() + count * sizeof(T));
    return reinterpret_cast<T*>(bytes.data() + bytes.size()) - count;
  }
  template <typename T>
  const T* elements() const {
    return reinterpret_cast<const T*>(bytes.data());
  }

  Element element = Element::kUnsupported;
  Shape shape;
  std::vector<char> bytes;
  std::vector<std::string> texts;
};

// An input or output, as a model declares it.
struct Port {
  bool operator==(const Port&) const = default;

  std::string name;
  Element element = Element::kUnsupported;  // Also for a sequence or a map.
  Shape shape;
};
JOIST_SCHEMA(Port, name, element, shape);

struct Signature {
  bool operator==(const Signature&) const = default;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
};
JOIST_SCHEMA(Signature, inputs, outputs);

}  // namespace joist::ml
