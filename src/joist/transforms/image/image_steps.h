#pragma once

// The parts of PrepareImages as steps of their own. Between them, pixels are an npy file (uint8,
// height x width x 3) in a field of bytes. Each of the last three takes an image in any form.

#include <array>
#include <cstdint>
#include <string>

#include "joist/transforms/image/built_in.h"
#include "joist/transforms/image/pooled_rows.h"
#include "joist/transforms/image/prepare_images.h"
#include "joist/transforms/image/settings.h"

namespace joist {

struct DecodeSettings {
  std::string field = "image";
  std::string width_field;
  std::string height_field;
  std::int64_t max_pixels = image::kDefaultMaxPixels;

  static constexpr std::array kHelp = {
      "The field with the image, which the pixels replace", "A field to add, with the width",
      "A field to add, with the height", "Reject images with more pixels than this"};
};
JOIST_SCHEMA(DecodeSettings, field, width_field, height_field, max_pixels);

struct ResizeSettings {
  std::string field = "image";
  std::string size = ImageSettings().size;
  std::string resize = ImageSettings().resize;
  std::string filter = ImageSettings().filter;
  std::int64_t max_pixels = image::kDefaultMaxPixels;

  static constexpr std::array kHelp = {DecodeSettings::kHelp[0], ImageSettings::kHelp[0],
                                       ImageSettings::kHelp[1], ImageSettings::kHelp[2],
                                       DecodeSettings::kHelp[3]};
};
JOIST_SCHEMA(ResizeSettings, field, size, resize, filter, max_pixels);

struct EncodeSettings {
  std::string field = "image";
  std::string encode = ImageSettings().encode;
  int quality = ImageSettings().quality;
  std::int64_t max_pixels = image::kDefaultMaxPixels;

  static constexpr std::array kHelp = {"The field with the image, which the result replaces",
                                       ImageSettings::kHelp[3], ImageSettings::kHelp[4],
                                       DecodeSettings::kHelp[3]};
};
JOIST_SCHEMA(EncodeSettings, field, encode, quality, max_pixels);

// Adds a field with the bytes at each row's URL or path. As with PrepareImages, failed rows always
// go to the errors.
RowsToRowsAndErrors FetchImages(const ImageFields& fields = {}, const AccessSettings& access = {},
                                const NetworkSettings& network = {});
RowsToRowsAndErrors DecodeImages(const DecodeSettings& settings = {}, ErrorSettings errors = {});
RowsToRowsAndErrors ResizeImages(const ResizeSettings& settings = {}, ErrorSettings errors = {});
RowsToRowsAndErrors EncodeImages(const EncodeSettings& settings = {}, ErrorSettings errors = {});

// Adds the four, under those names.
void RegisterImageSteps(Registry& registry);

}  // namespace joist
