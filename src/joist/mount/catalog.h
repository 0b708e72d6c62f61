#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "joist/mount/resources.h"
#include "joist/mount/scan.h"
#include "joist/mount/tree.h"

namespace joist::mount {

using BucketOpener = std::function<std::shared_ptr<storage::Bucket>(const std::string& name)>;

// Asks buckets what the tree does not know, and asks early where it can tell what will be wanted.
// Thread-safe.
class Catalog {
 public:
  // Throws Error when the settings' bucket cannot be listed.
  Catalog(Resources& resources, BucketOpener open);

  Tree& tree() { return tree_; }

  // Null when there is no such name.
  NodePtr Lookup(const NodePtr& folder, const std::string& name);
  // Checks an expired file against the bucket.
  void Refresh(const NodePtr& node);
  // The folder's names, in order. The tree then has them all.
  std::vector<std::string> List(const NodePtr& folder);

 private:
  Volume* OpenVolume(const std::string& name);
  NodePtr LookupBucket(const NodePtr& root, const std::string& name);
  Sighting Ask(const Source& folder, const std::string& name);
  void NoteMiss(const NodePtr& folder);
  void ListAheadOf(const NodePtr& folder);
  void AdvanceLater(const NodePtr& folder, std::shared_ptr<Scan> scan);

  Resources& resources_;
  const Settings& settings_;
  const BucketOpener open_;
  std::mutex buckets_mutex_;
  std::list<Volume> volumes_;
  Tree tree_;
  std::mutex mutex_;  // For the Catalog's fields of every Folder.
};

}  // namespace joist::mount
