#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "joist/mount/catalog.h"
#include "joist/mount/files.h"
#include "joist/mount/names.h"
#include "joist/mount/resources.h"

struct fuse_lowlevel_ops;

namespace joist::mount {

// One mount's parts.
struct FileSystem {
  // Throws Error when the bucket or the cache cannot be used.
  FileSystem(Settings settings, BucketOpener open)
      : resources(std::move(settings)), catalog(resources, std::move(open)) {}
  ~FileSystem() {
    resources.stopping = true;
    files.CloseAll();
    resources.Stop();
  }

  Resources resources;
  Catalog catalog;
  Tree& tree = catalog.tree();
  Files files{resources, tree};
  Names names{resources, tree, files};
  std::atomic<bool> passthrough = false;  // Until the kernel refuses it.
};

// FUSE's requests, for a session whose user data is a FileSystem.
const fuse_lowlevel_ops& Operations();

}  // namespace joist::mount
