#pragma once

#include "joist/storage/file_system.h"

namespace joist::storage::gcs {

// All gs:// paths. Callers reach it through FileSystemFor().
FileSystem& BucketFiles();

}  // namespace joist::storage::gcs
