#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"
#include "joist/transforms/image/settings.h"

namespace joist {

// Which fields of its rows PrepareImages works with. For the rows of PlanShards, the optional ones
// default to those that it adds.
struct ImageFields {
  std::string url_field = "url";
  std::string image_field = "image";
  std::string checksum_field;
  std::string manifest_field;
  std::string status_field;
  std::int64_t rows_at_once = 10'000;

  static constexpr std::array kHelp = {
      "The field with the image's URL or path",
      "The field to add, with the image",
      "A field with the MD5 or SHA-256 that the fetched bytes must have",
      "A field with the row's file, whose folder stands in for the working folder",
      "A field to store an ImageStatus in. Failed rows then stay in the main output, with a null "
      "image, and a row that comes with a status is passed on untouched",
      "How many rows are fetched together. Those among them with one URL share one fetch"};
};
JOIST_SCHEMA(ImageFields, url_field, image_field, checksum_field, manifest_field, status_field,
             rows_at_once);

// What became of a row's image. Rows that share a fetch count its time once.
struct ImageStatus {
  std::string cause;  // Empty when there is an image.
  std::string detail;
  bool transient = false;
  std::int64_t fetch_nanos = 0;
  std::int64_t decode_nanos = 0;
  std::int64_t resize_nanos = 0;
  std::int64_t encode_nanos = 0;
};
JOIST_SCHEMA(ImageStatus, cause, detail, transient, fetch_nanos, decode_nanos, resize_nanos,
             encode_nanos);

// Adds PrepareImages, which fetches, decodes, resizes and encodes. It takes ImageFields,
// ImageSettings, AccessSettings and NetworkSettings. Its "errors" are the failed rows, with an
// ImageStatus in a last field, "error".
void RegisterPrepareImages(Registry& registry);
// Adds FetchImages, which is the same without ImageSettings and gives the bytes as they came.
void RegisterFetchImages(Registry& registry);

}  // namespace joist
