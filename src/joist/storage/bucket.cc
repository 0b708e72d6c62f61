#include "joist/storage/bucket.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <ranges>

#include "joist/base/format.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/path.h"

namespace joist::storage {
namespace {

std::mutex billing_mutex;
std::string billing_project;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

BucketSettings WithDefaults(BucketSettings settings) {
  if (settings.billing_project.empty()) settings.billing_project = DefaultBillingProject();
  // Google's client obeys its own variable whatever it is told, so reads have to follow it too.
  std::string emulator = Variable("CLOUD_STORAGE_EMULATOR_ENDPOINT");
  if (emulator.empty() && settings.endpoint.empty()) emulator = Variable("STORAGE_EMULATOR_HOST");
  if (!emulator.empty()) {
    settings.endpoint = Scheme(emulator).empty() ? "http://" + emulator : emulator;
    settings.credentials = {.kind = Credentials::Kind::kNone};
  }
  if (settings.endpoint.empty()) settings.endpoint = "https://storage.googleapis.com";
  settings.endpoint =
      std::string(absl::StripSuffix(absl::StripSuffix(settings.endpoint, "/"), "/storage/v1"));
  return settings;
}

}  // namespace

ListPage Bucket::ListAll(const ListQuery& query) {
  ListPage all;
  do {
    ListPage page = List(query, all.next);
    all.objects.append_range(page.objects | std::views::as_rvalue);
    all.folders.append_range(page.folders | std::views::as_rvalue);
    all.next = std::move(page.next);
  } while (!all.next.empty());
  // An emulator may repeat its folders on every page.
  std::ranges::sort(all.folders);
  all.folders.erase(std::ranges::unique(all.folders).begin(), all.folders.end());
  return all;
}

bool Bucket::HasAnythingUnder(const std::string& prefix) {
  ListPage page;
  do {
    page = List({.prefix = prefix, .page_size = 1}, page.next);
  } while (page.objects.empty() && !page.next.empty());
  return !page.objects.empty();
}

std::string Bucket::Path(std::string_view object) const {
  return Formatted("gs://{}/{}", name(), object);
}

std::shared_ptr<Bucket> OpenBucket(const std::string& name, const BucketSettings& settings) {
  // Only the characters are checked: emulators take short names, and Google's own start "goog".
  const auto allowed = [](unsigned char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.starts_with('.') || !std::ranges::all_of(name, allowed)) {
    throw UsageError(Formatted("\"{}\" is not the name of a bucket", name),
                     {.cause = std::string(BucketNameFault(name))});
  }
  return std::make_shared<gcs::RemoteBucket>(name, WithDefaults(settings));
}

std::string DefaultBillingProject() {
  const std::scoped_lock lock(billing_mutex);
  return billing_project.empty() ? Variable("GOOGLE_CLOUD_QUOTA_PROJECT") : billing_project;
}

void SetDefaultBillingProject(std::string project) {
  const std::scoped_lock lock(billing_mutex);
  billing_project = std::move(project);
}

std::string_view BucketNameFault(std::string_view name) {
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string_view::npos) {
    return R"(a bucket's name has only lower-case letters, digits, "-", "_" and ".")";
  }
  const auto fits = [](const auto& part) { return !part.empty() && part.size() <= 63; };
  if (name.size() < 3 || name.size() > 222 ||
      !std::ranges::all_of(std::views::split(name, '.'), fits)) {
    return "a bucket's name has 3 to 63 characters, or up to 222 with 1 to 63 between its dots";
  }
  if (!absl::ascii_isalnum(name.front()) || !absl::ascii_isalnum(name.back())) {
    return "a bucket's name starts and ends with a letter or a digit";
  }
  if (std::ranges::count(name, '.') == 3 &&
      name.find_first_not_of("0123456789.") == std::string_view::npos) {
    return "a bucket's name cannot be an IP address";
  }
  if (name.starts_with("goog") || name.contains("google")) {
    return R"(a bucket's name cannot start with "goog" or hold "google")";
  }
  return "";
}

}  // namespace joist::storage
