#pragma once

#include <memory>

namespace joist::formats {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

// Owns an object of a C library.
template <typename T, auto Free>
using Handle = std::unique_ptr<T, FreeWith<Free>>;

}  // namespace joist::formats
