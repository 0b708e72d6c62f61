#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// A WebDataset sample is a row: this field holds its key, and each other field is the tar member
// KEY.FIELD.
inline constexpr std::string_view kSampleKey = "__key__";

// Columns without a type are those of the first samples: text for "txt", "json" and "cls", else
// bytes. A sample that lacks a member has null there.
std::unique_ptr<RowReader> OpenWebDataset(const std::string& path, const ReadOptions& options = {});

// Strings and bytes are stored as they are, other values as JSON, and null as no member.
// Refuses a key that loaders would misread: empty, the same as the one before, with a dot in its
// last part, or leading out of the archive's folder.
std::unique_ptr<RowWriter> MakeWebDatasetWriter(storage::OutputStream& out, Schema schema);

}  // namespace joist::formats
