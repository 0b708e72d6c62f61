#pragma once

#include <google/cloud/options.h>

#include "joist/storage/rest_client.h"

namespace joist::storage::gcs {

// Credentials and trusted authorities, as Google's client takes them.
google::cloud::Options GoogleOptions(const Credentials& credentials);

}  // namespace joist::storage::gcs
