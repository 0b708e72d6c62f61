#pragma once

// The JSON documents in a dataset's folder.

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace joist::dataset {

using Json = nlohmann::ordered_json;

// One line, or indented lines. Bytes that are not UTF-8 become U+FFFD.
std::string JsonText(const Json& json, bool indent = false);

// An object that holds only this release's format version.
Json NewDocument();

// Reads a document and hands it to `use`. Throws Error, naming the file, when it comes from a later
// release or lacks what `use` asks of it.
void ReadDocument(const std::string& path, const std::function<void(const Json&)>& use);

}  // namespace joist::dataset
