#pragma once

#include <string_view>

#include "joist/base/error.h"
#include "joist/storage/file_system.h"

namespace joist::storage {

// This machine's files. Callers reach it through FileSystemFor().
FileSystem& LocalFiles();

// The refusal of a pipe, socket or device as input.
UsageError SpecialFileError(std::string_view path);

}  // namespace joist::storage
