#include "joist/mount/objects.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <unicode/utf8.h>

#include <array>
#include <cerrno>
#include <utility>

namespace joist::mount {
namespace {

constexpr const char* kMtime = "gcsfuse_mtime";
constexpr const char* kGsutilMtime = "goog-reserved-file-mtime";
constexpr const char* kLinkTarget = "gcsfuse_symlink_target";
constexpr const char* kIsLink = "goog-reserved-file-is-symlink";

constexpr auto kContentTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".avif", "image/avif"},       {".css", "text/css"},   {".csv", "text/csv"},
    {".gif", "image/gif"},         {".htm", "text/html"},  {".html", "text/html"},
    {".jpeg", "image/jpeg"},       {".jpg", "image/jpeg"}, {".js", "text/javascript"},
    {".json", "application/json"}, {".mp3", "audio/mpeg"}, {".mp4", "video/mp4"},
    {".pdf", "application/pdf"},   {".png", "image/png"},  {".svg", "image/svg+xml"},
    {".tar", "application/x-tar"}, {".txt", "text/plain"}, {".wav", "audio/wav"},
    {".webp", "image/webp"},       {".xml", "text/xml"},   {".zip", "application/zip"},
});

std::int64_t MtimeOf(const storage::Object& object) {
  const storage::Metadata& metadata = object.metadata;
  if (const auto text = metadata.find(kMtime); text != metadata.end()) {
    absl::Time time;
    if (absl::ParseTime(absl::RFC3339_full, text->second, &time, nullptr)) {
      return absl::ToUnixNanos(time);
    }
  }
  if (const auto text = metadata.find(kGsutilMtime); text != metadata.end()) {
    if (std::int64_t seconds = 0; absl::SimpleAtoi(text->second, &seconds)) {
      return absl::ToUnixNanos(absl::FromUnixSeconds(seconds));
    }
  }
  return object.updated_nanos;
}

}  // namespace

storage::Object Source::object() const {
  return {.name = name,
          .size = version.size,
          .generation = version.generation,
          .crc32c = version.crc32c};
}

Version VersionOf(const storage::Object& object) {
  Version version = {.generation = object.generation,
                     .size = object.size,
                     .mtime_nanos = MtimeOf(object),
                     .crc32c = object.crc32c};
  const storage::Metadata& metadata = object.metadata;
  if (const auto target = metadata.find(kLinkTarget); target != metadata.end()) {
    version.link = std::make_shared<const std::string>(target->second);
  } else if (const auto mark = metadata.find(kIsLink);
             mark != metadata.end() && mark->second == "true") {
    version.link = std::make_shared<const std::string>();
  }
  return version;
}

storage::Metadata MtimeMetadata(std::int64_t nanos) {
  return {{kMtime, absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixNanos(nanos),
                                    absl::UTCTimeZone())}};
}

storage::Metadata LinkMetadata(const std::string& target) {
  return {{kLinkTarget, target}, {kIsLink, "true"}};
}

std::string ContentTypeOf(std::string_view name) {
  for (const auto& [extension, type] : kContentTypes) {
    if (absl::EndsWithIgnoreCase(name, extension)) return std::string(type);
  }
  return {};
}

int NameFault(std::string_view name) {
  if (name.size() > 1024) return ENAMETOOLONG;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(name.data());
  const auto size = static_cast<std::int32_t>(name.size());
  for (std::int32_t at = 0; at < size;) {
    UChar32 c = 0;
    U8_NEXT(bytes, at, size, c);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (c < 0 || c == '\r' || c == '\n') return EINVAL;
  }
  return 0;
}

std::int64_t NowNanos() { return absl::GetCurrentTimeNanos(); }

}  // namespace joist::mount
