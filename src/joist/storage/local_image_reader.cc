#include "joist/storage/local_image_reader.h"

#include <absl/strings/match.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::storage {
namespace {

// Without O_NONBLOCK, opening a pipe would wait for its writer.
constexpr int kOpenFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

std::unexpected<Rejection> CannotRead(const std::string& path, int error) {
  const bool missing =
      error == ENOENT || error == ENOTDIR || error == ELOOP || error == ENAMETOOLONG;
  return std::unexpected(
      Rejection{.cause = missing ? "file_not_found" : "unreadable_file",
                .detail = Formatted("{}: {}", path, std::generic_category().message(error)),
                .transient = !missing});
}

OrRejection<std::string> PathOfFileUrl(std::string_view url) {
  url.remove_prefix(std::string_view("file://").size());
  if (absl::StartsWithIgnoreCase(url, "localhost/")) url.remove_prefix(url.find('/'));
  if (!url.starts_with('/')) return Reject("bad_url", "a file URL starts with file:///");
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> path(
      curl_easy_unescape(nullptr, url.data(), static_cast<int>(url.size()), &size), curl_free);
  return std::string(path.get(), size);
}

OrRejection<std::string> PathOf(std::string_view location, std::string_view folder) {
  const std::string_view scheme = Scheme(location);
  if (absl::EqualsIgnoreCase(scheme, "file")) return PathOfFileUrl(location);
  if (!scheme.empty() || location.starts_with("data:image/")) {
    return Reject("bad_url", "images come from HTTP, HTTPS, gs:// and local files only");
  }
  return JoinPath(location.starts_with('/') ? "" : folder, location);
}

// Fails when any part of the path is a link, and on a kernel that lacks the call.
Descriptor OpenWithoutLinks(const std::string& path) {
  const open_how how{.flags = kOpenFlags, .resolve = RESOLVE_NO_SYMLINKS};
  return Descriptor(
      static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
}

OrRejection<std::string> ReadWhole(const Descriptor& file, const std::string& path,
                                   std::size_t max_bytes) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return CannotRead(path, errno);
  if (!S_ISREG(status.st_mode)) return Reject("not_a_file", path + " is not a regular file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > max_bytes) {
    return Reject("too_large", Formatted("{} is over {}", path, FormatBytes(max_bytes)));
  }
  std::string bytes;
  int error = 0;
  bytes.resize_and_overwrite(size, [&](char* data, std::size_t) {
    const std::optional<std::size_t> count = file.ReadAt(0, {data, size});
    if (!count) error = errno;
    return count.value_or(0);
  });
  if (error != 0) return CannotRead(path, error);
  return bytes;
}

}  // namespace

std::unexpected<Rejection> OutsideImageRoot(std::string_view path) {
  return Reject("outside_image_root",
                Formatted("{} is outside the manifest's folder; pass --image-root {}", path,
                          ParentPath(path)));
}

LocalImageReader::LocalImageReader(std::string_view manifest_folder,
                                   const std::vector<std::string>& extra_roots,
                                   std::size_t max_bytes)
    : roots_{JoinPath(CanonicalPath(manifest_folder), "")}, max_bytes_(max_bytes) {
  for (const std::string& root : extra_roots) {
    const std::optional<FileInfo> info = FileSystemFor(root).Stat(root);
    if (!info || !info->is_folder) {
      throw UsageError(Formatted("the image root {} is not a folder", root));
    }
    roots_.push_back(JoinPath(CanonicalPath(root), ""));
  }
}

OrRejection<std::string> LocalImageReader::Read(std::string_view location) const {
  if (location.starts_with("//")) return Reject("bad_url", "the URL lacks its http: or https:");
  const OrRejection<std::string> path = PathOf(location, roots_.front());
  if (!path) return path;
  if (path->contains('\0')) return Reject("bad_url", "the path holds a NUL character");
  return Open(*path).and_then(
      [&](const Descriptor& file) { return ReadWhole(file, *path, max_bytes_); });
}

bool LocalImageReader::IsUnderRoot(std::string_view path) const {
  return std::ranges::any_of(roots_, [&](const auto& root) { return path.starts_with(root); });
}

OrRejection<Descriptor> LocalImageReader::Open(const std::string& path) const {
  // Most paths mean what they say, and then one system call both checks and opens.
  if (!path.contains("/..") && IsUnderRoot(path)) {
    if (Descriptor file = OpenWithoutLinks(path)) return file;
  }
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(path, error);
  if (error) return CannotRead(path, error.value());
  if (!IsUnderRoot(real + '/')) return OutsideImageRoot(real);
  // Past a missing folder, `real` is only tidied: "gone/../link" leaves a link unresolved. So the
  // path is opened as written, which fails in that case and otherwise names the same file.
  if (Descriptor file{open(path.c_str(), kOpenFlags)}) return file;
  return CannotRead(path, errno);
}

}  // namespace joist::storage
