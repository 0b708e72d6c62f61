#pragma once

#include <memory>
#include <string_view>

#include "joist/formats/input.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

enum class Compression { kNone, kGzip, kZstd };

// What a name's ending stands for: ".gz" or ".zst", in any letter case.
Compression CompressionFromName(std::string_view path);
Compression CompressionFromBytes(std::string_view head);

// Reads any number of gzip members or zstd frames as one stream.
std::unique_ptr<ByteSource> Decompress(std::unique_ptr<ByteSource> source, Compression compression);

// Closing the result closes `out`.
std::unique_ptr<storage::OutputStream> Compress(std::unique_ptr<storage::OutputStream> out,
                                                Compression compression);

}  // namespace joist::formats
