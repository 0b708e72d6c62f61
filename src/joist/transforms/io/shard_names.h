#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/model/window.h"

namespace joist::internal {

// The names of one sink's files: PREFIX[-START-END][-pane-N]-SSSSS-of-NNNNN and the suffix.
class ShardNames {
 public:
  ShardNames(const std::string& prefix, std::string suffix);

  const std::string& folder() const { return folder_; }
  const std::string& suffix() const { return suffix_; }

  // The part of a name that tells the window and the pane. Empty for a plain bounded output.
  static std::string Label(Window window, Pane pane);
  std::string Path(std::string_view label, std::int64_t shard, std::int64_t count) const;
  // What follows the shard's own number.
  std::string Ending(std::int64_t count) const;
  // Whether a path has the form of one of the sink's shards, for any label or for this one.
  bool IsShard(const std::string& path) const;
  bool IsShard(const std::string& path, std::string_view label) const;

  // A new, hidden name for the folder that holds files until they are whole.
  std::string NewTemporaryFolder() const;
  bool IsTemporaryFolder(const std::string& path) const;

 private:
  std::string TemporaryStem() const;

  std::string prefix_;
  std::string folder_;
  std::string stem_;  // The last part of the prefix.
  std::string suffix_;
};

}  // namespace joist::internal
