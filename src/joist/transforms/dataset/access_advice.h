#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/transforms/dataset/rejects.h"

namespace joist::dataset {

// Whether a safety rule, which a flag lifts, kept an image from being read.
bool IsAccessRule(std::string_view cause);

// Works out the flags that would let refused rows through.
class AccessAdvice {
 public:
  // Passes over rows that no access rule refused.
  void Add(const RejectedRow& row);

  std::int64_t rows() const { return rows_; }
  // Ready to paste into a shell.
  std::string Flags() const;

 private:
  std::int64_t rows_ = 0;
  bool private_hosts_ = false;
  std::string root_;  // The deepest folder that holds all the refused files, short of "/".
};

}  // namespace joist::dataset
