#include "joist/transforms/components/coco.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <simdjson.h>

#include <cmath>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::components {
namespace {

using Json = simdjson::dom::element;

// Nullopt for a member that is absent, empty or not text.
std::optional<std::string> FindText(Json object, std::string_view key) {
  std::string_view text;
  if (object[key].get(text) != simdjson::SUCCESS || text.empty()) return std::nullopt;
  return std::string(text);
}

// Also one written as 7.0 or "7", as pandas and labelling tools do.
std::optional<std::int64_t> FindInteger(Json object, std::string_view key) {
  constexpr double kLargestExact = 9007199254740992.0;
  std::int64_t whole = 0;
  if (object[key].get(whole) == simdjson::SUCCESS) return whole;
  if (double number = 0; object[key].get(number) == simdjson::SUCCESS) {
    if (number != std::trunc(number) || std::abs(number) > kLargestExact) return std::nullopt;
    return static_cast<std::int64_t>(number);
  }
  const std::optional<std::string> text = FindText(object, key);
  return text && absl::SimpleAtoi(*text, &whole) ? std::optional(whole) : std::nullopt;
}

std::int64_t NeedInteger(Json object, std::string_view key) {
  if (const std::optional<std::int64_t> whole = FindInteger(object, key)) return *whole;
  throw Error(Formatted("it has no integer \"{}\"", key));
}

std::string_view NeedText(Json object, std::string_view key) {
  if (std::string_view text; object[key].get(text) == simdjson::SUCCESS) return text;
  throw Error(Formatted("it has no text \"{}\"", key));
}

// Calls `visit` for each item of a list, and says which one it failed on.
void ForEach(Json root, std::string_view key, const std::string& path,
             const std::function<void(Json)>& visit) {
  simdjson::dom::array items;
  if (root[key].get(items) != simdjson::SUCCESS) {
    throw Error(Formatted("{} has no list \"{}\"", path, key));
  }
  std::size_t index = 0;
  for (const Json item : items) {
    try {
      visit(item);
    } catch (const Error& error) {
      throw Error(Formatted("cannot ingest {}[{}] of {}", key, index, path),
                  {.cause = error.message(), .help = error.details().help});
    }
    ++index;
  }
}

std::string LocationOf(Json image, const std::string& images) {
  if (!images.empty()) return storage::JoinPath(images, NeedText(image, "file_name"));
  for (const char* key : {"coco_url", "flickr_url"}) {
    if (auto url = FindText(image, key)) return *std::move(url);
  }
  throw Error("it has no \"coco_url\" or \"flickr_url\"",
              {.help = "name the folder that holds the images with --images"});
}

}  // namespace

bool ReadCoco(const std::string& path, const std::string& images,
              const std::function<void(CaptionRow&)>& visit) {
  const std::string file = storage::ReadFile(path);
  const std::string_view text = absl::StripPrefix(file, "\xEF\xBB\xBF");
  simdjson::dom::parser parser;
  Json root;
  if (const auto error = parser.parse(text.data(), text.size()).get(root)) {
    if (!text.contains("\"annotations\"") || !text.contains("\"images\"")) return false;
    throw Error(path + " looks like COCO annotations, but is not valid JSON",
                {.cause = simdjson::error_message(error)});
  }
  if (root["annotations"].error() != simdjson::SUCCESS) return false;

  absl::flat_hash_map<std::int64_t, std::string> licenses;
  if (root["licenses"].error() == simdjson::SUCCESS) {
    ForEach(root, "licenses", path, [&](Json license) {
      licenses[NeedInteger(license, "id")] = NeedText(license, "name");
    });
  }
  absl::flat_hash_map<std::int64_t, CaptionRow> pictures;
  ForEach(root, "images", path, [&](Json image) {
    CaptionRow row{.image_id = NeedInteger(image, "id"),
                   .image_url = LocationOf(image, images),
                   .image_name = FindText(image, "file_name")};
    if (const auto license = FindInteger(image, "license"); !license) {
      row.image_license = FindText(image, "license");  // Some files give its name here.
    } else if (licenses.contains(*license)) {
      row.image_license = licenses[*license];
    }
    if (!pictures.emplace(*row.image_id, row).second) throw Error("an earlier image has its id");
  });
  ForEach(root, "annotations", path, [&](Json annotation) {
    if (annotation["caption"].error() != simdjson::SUCCESS) {
      throw Error("it has no \"caption\"", {.help = "use COCO's captions_*.json files"});
    }
    const auto picture = pictures.find(NeedInteger(annotation, "image_id"));
    if (picture == pictures.end()) throw Error("no image has its \"image_id\"");
    CaptionRow row = picture->second;
    row.id = NeedInteger(annotation, "id");
    row.caption = NeedText(annotation, "caption");
    visit(row);
  });
  return true;
}

}  // namespace joist::components
