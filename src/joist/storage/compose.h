#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "joist/storage/bucket.h"

namespace joist::storage {

// Bucket::Compose() for any number of sources above zero. More than one call takes are joined in
// groups first, as objects under `temporary_prefix`, which only a killed process leaves behind.
Object ComposeAll(Bucket& bucket, std::vector<Object> sources, const std::string& name,
                  const WriteOptions& options, std::string_view temporary_prefix);

}  // namespace joist::storage
