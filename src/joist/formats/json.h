#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// The logical type of a string that holds JSON text, which is written into JSON as it is.
inline constexpr std::string_view kJsonLogical = "json";

// Compact JSON, always valid UTF-8: a byte of a string that is not becomes U+FFFD. Bytes are
// Base64, and a float that is not finite is the string "NaN", "Infinity" or "-Infinity".
void AppendJson(const Row& row, std::string& out);
void AppendJson(const Value& value, const FieldType& type, std::string& out);
void AppendJsonString(std::string_view text, std::string& out);
std::string ToJson(const Row& row);

// Appends a string or bytes as they are, nothing for null, and any other value as JSON.
void AppendText(const Value& value, const FieldType& type, std::string& out);

// The reverse of AppendJson.
OrRejection<Value> ParseJson(std::string_view text, const FieldType& type);

// Reads one object a line. Columns without a type get the one that fits the first 16 MB of
// records; a later value that does not fit it exactly is rejected as "wrong_type".
std::unique_ptr<RowReader> OpenJsonLines(const std::string& path, const ReadOptions& options = {});

std::unique_ptr<RowWriter> MakeJsonLinesWriter(storage::OutputStream& out);

}  // namespace joist::formats
