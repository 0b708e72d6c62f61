#include "joist/transforms/dataset/stored_json.h"

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/transforms/dataset/layout.h"

namespace joist::dataset {

std::string JsonText(const Json& json, bool indent) {
  return json.dump(indent ? 2 : -1, ' ', false, Json::error_handler_t::replace);
}

Json NewDocument() { return {{"format_version", kFormatVersion}}; }

void ReadDocument(const std::string& path, const std::function<void(const Json&)>& use) {
  try {
    const Json document = Json::parse(storage::ReadFile(path));
    if (const int version = document.at("format_version"); version > kFormatVersion) {
      throw Error(Formatted("{} has format version {}, and this Joist reads up to {}", path,
                            version, kFormatVersion),
                  {.help = "upgrade Joist"});
    }
    use(document);
  } catch (const Json::exception& error) {
    throw Error(path + " is damaged",
                {.cause = error.what(), .help = "restore it, or write to another folder"});
  }
}

}  // namespace joist::dataset
