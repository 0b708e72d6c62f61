#include "joist/transforms/image/settings.h"

#include <absl/strings/numbers.h>

#include "joist/base/error.h"

namespace joist {
namespace {

image::Size ParseSize(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX");
  const std::string_view height = cross == std::string_view::npos ? text : text.substr(cross + 1);
  image::Size size;
  if (!absl::SimpleAtoi(text.substr(0, cross), &size.width) ||
      !absl::SimpleAtoi(height, &size.height)) {
    throw UsageError("\"" + std::string(text) + "\" is not an image size",
                     {.help = "write N or WxH, such as --size 224 or --size 320x240"});
  }
  return size;
}

}  // namespace

image::PrepareOptions ToPrepareOptions(const ImageSettings& settings) {
  const image::PrepareOptions options{
      .resize = {.size = ParseSize(settings.size),
                 .mode = image::ParseResizeMode(settings.resize),
                 .filter = image::ParseFilter(settings.filter)},
      .encode = {.encoding = image::ParseEncoding(settings.encode), .quality = settings.quality},
      .min_size = settings.min_size,
      .max_aspect_ratio = settings.max_aspect_ratio,
      .max_pixels = settings.max_pixels};
  image::Validate(options);
  return options;
}

storage::DownloadOptions ToDownloadOptions(const AccessSettings& access,
                                           const NetworkSettings& network) {
  return {.timeout = std::chrono::duration<double>(network.timeout),
          .retries = network.retries,
          .per_host = network.per_host,
          .allow_private_hosts = access.allow_private_hosts,
          .proxy = network.proxy,
          .honour_robots_tag = !access.ignore_robots_tag};
}

}  // namespace joist
