#pragma once

namespace joist {

// While any lives, SIGINT and SIGTERM are counted in place of ending the process. The third ends
// it all the same, in case a step never looks up. A signal that was ignored stays ignored.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  int count() const;
};

}  // namespace joist
