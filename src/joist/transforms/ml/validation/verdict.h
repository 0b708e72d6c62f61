#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"

namespace joist::ml {

// Fails the job if there are problems, or without `fail` warns of them. `file` lists them all.
inline void Enforce(const std::string& subject, const std::vector<std::string>& problems, bool fail,
                    const std::string& file) {
  constexpr std::size_t kMostShown = 10;
  if (problems.empty()) return;
  std::string message = subject + " did not pass:";
  for (std::size_t i = 0; i < std::min(problems.size(), kMostShown); ++i)
    message += "\n- " + problems[i];
  if (problems.size() > kMostShown)
    message += Formatted("\n- and {} more", problems.size() - kMostShown);
  if (!fail) return Warn(message);
  throw Error(message, {.help = file.empty() ? "" : "see " + file});
}

}  // namespace joist::ml
