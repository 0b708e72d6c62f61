#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace joist {

// A cryptographic hash, fed piece by piece.
class Digest {
 public:
  enum class Kind { kMd5, kSha256 };

  explicit Digest(Kind kind);
  ~Digest();

  Digest& Add(std::string_view bytes);
  // Ends the hash and gives it in lower-case hexadecimal.
  std::string Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist
