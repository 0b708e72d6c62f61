#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "joist/image/options.h"
#include "joist/model/struct_schema.h"
#include "joist/storage/downloader.h"

namespace joist {

// What is made of each image.
struct ImageSettings {
  std::string size = "224";
  std::string resize = "stretch";
  std::string filter = "bilinear";
  std::string encode = "jpeg";
  int quality = image::EncodeOptions().quality;
  int min_size = 0;
  double max_aspect_ratio = 0;
  std::int64_t max_pixels = image::kDefaultMaxPixels;

  static constexpr std::array kHelp = {
      "N or WxH, in pixels",
      "stretch, crop, pad, shortest, longest or none",
      "bilinear, bicubic, lanczos or area; always antialiased",
      "jpeg, png, webp, npy (uint8 HWC) or torch (float32 CHW)",
      "1 to 100, for jpeg and webp",
      "Filter out images with a side shorter than this",
      "Filter out images longer than this many times their shorter side; 0 keeps all",
      "Reject images with more pixels than this"};
};
JOIST_SCHEMA(ImageSettings, size, resize, filter, encode, quality, min_size, max_aspect_ratio,
             max_pixels);

// What a manifest may make Joist read.
struct AccessSettings {
  std::vector<std::string> image_root;
  bool allow_private_hosts = false;
  bool ignore_robots_tag = false;

  static constexpr std::array kHelp = {
      "A folder besides the manifest's where local images may lie (repeats)",
      "Fetch from private and loopback addresses too",
      "Keep images whose X-Robots-Tag header asks not to be used"};
};
JOIST_SCHEMA(AccessSettings, image_root, allow_private_hosts, ignore_robots_tag);

struct NetworkSettings {
  double timeout = storage::DownloadOptions().timeout.count();
  int retries = storage::DownloadOptions().retries;
  int per_host = storage::DownloadOptions().per_host;
  std::string proxy;

  static constexpr std::array kHelp = {
      "Seconds for a whole transfer", "Further tries after a failure that may pass",
      "The most requests in flight to one host", "The URL of a proxy; no other is ever used"};
};
JOIST_SCHEMA(NetworkSettings, timeout, retries, per_host, proxy);

// Throws UsageError for a wrong value.
image::PrepareOptions ToPrepareOptions(const ImageSettings& settings);

storage::DownloadOptions ToDownloadOptions(const AccessSettings& access,
                                           const NetworkSettings& network);

}  // namespace joist
