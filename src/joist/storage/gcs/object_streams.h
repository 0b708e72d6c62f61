#pragma once

#include <memory>
#include <string>

#include "joist/storage/file_system.h"

namespace joist::storage::gcs {

// Reads one generation. Where it is read in order, the next blocks are fetched side by side.
std::unique_ptr<InputFile> OpenObject(const std::string& path);

// Uploads while the caller goes on writing. Nothing is published unless Close() is called.
std::unique_ptr<OutputStream> CreateObject(const std::string& path);

}  // namespace joist::storage::gcs
