#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace joist::portable {

// Something that the runner stores, as bytes.
struct StateAddress {
  enum Kind { kBag, kSideInput, kRestOfGroup };

  Kind kind = kBag;
  std::string_view transform;
  std::string_view name;
  std::string_view window;
  std::string_view key;  // For the rest of a group, the runner's token.
};

// One bundle's access to the runner's state, on that bundle's thread. All of these throw Error.
class RunnerState {
 public:
  virtual ~RunnerState() = default;

  virtual void Get(const StateAddress& address,
                   const std::function<void(std::string_view page)>& on_page) = 0;
  // These two do not wait. They take effect in order.
  virtual void Append(const StateAddress& address, std::string_view bytes) = 0;
  virtual void Clear(const StateAddress& address) = 0;
  // Waits until they have.
  virtual void Settle() = 0;
};

}  // namespace joist::portable
