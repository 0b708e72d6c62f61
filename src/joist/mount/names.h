#pragma once

#include <string>

#include "joist/mount/files.h"

namespace joist::mount {

// The operations that add, remove and move names. Each is in the bucket when it returns, but for a
// new file, which is stored when it is closed. The kernel has checked kinds and existence against
// what it was last told. Thread-safe.
class Names {
 public:
  Names(Resources& resources, Tree& tree, Files& files)
      : resources_(resources), tree_(tree), files_(files) {}

  NodePtr CreateFile(const NodePtr& folder, const std::string& name);
  NodePtr MakeFolder(const NodePtr& folder, const std::string& name);
  NodePtr MakeLink(const NodePtr& folder, const std::string& name, const std::string& target);
  std::string ReadLink(const NodePtr& link);
  void Unlink(const NodePtr& folder, const std::string& name);
  void RemoveFolder(const NodePtr& folder, const std::string& name);
  void Rename(const NodePtr& folder, const std::string& name, const NodePtr& new_folder,
              const std::string& new_name, bool may_replace);

 private:
  NodePtr Known(const NodePtr& folder, const std::string& name);
  Source NewPlace(const NodePtr& folder, const std::string& name, std::string_view suffix = "");
  storage::Object Claim(const NodePtr& folder, const std::string& name, std::string_view suffix,
                        std::string_view bytes, storage::Metadata metadata);
  std::optional<storage::Object> MarkerOfEmpty(const NodePtr& folder);
  void RenameFolder(const NodePtr& node, const NodePtr& new_folder, const std::string& new_name,
                    const NodePtr& replaced);

  Resources& resources_;
  Tree& tree_;
  Files& files_;
};

}  // namespace joist::mount
