#include "joist/storage/path.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <vector>

#include "joist/base/error.h"

namespace joist::storage {
namespace {

constexpr std::string_view kBucketScheme = "gs://";

std::string_view WithoutEndSlashes(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

std::string_view Scheme(std::string_view path) {
  const auto end = std::ranges::find_if_not(
      path, [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-'; });
  const std::string_view word(path.begin(), end);
  return path.substr(word.size()).starts_with("://") ? word : std::string_view();
}

bool IsBucketPath(std::string_view path) { return absl::StartsWithIgnoreCase(path, kBucketScheme); }

BucketPath::BucketPath(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const std::string_view part : absl::StrSplit(path.substr(kBucketScheme.size()), '/')) {
    if (parts.empty() || (part != "." && part != "..")) {
      parts.push_back(part);
    } else if (part == ".." && parts.size() > 1) {
      parts.pop_back();
    }
  }
  while (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  bucket = parts.front();
  name = absl::StrJoin(parts.begin() + 1, parts.end(), "/");
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string ParentPath(std::string_view path) {
  path = WithoutEndSlashes(path);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  if (IsBucketPath(path) && slash < kBucketScheme.size()) return std::string(path);
  return std::string(WithoutEndSlashes(path.substr(0, slash + 1)));
}

std::string BaseName(std::string_view path) {
  path = WithoutEndSlashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string AbsolutePath(std::string_view path) {
  if (!Scheme(path).empty()) return std::string(path);
  std::filesystem::path absolute;
  for (const auto& name : std::filesystem::absolute(path.empty() ? "." : path)) {
    if (name != "." && !name.empty()) absolute /= name;
  }
  return absolute;
}

std::string CanonicalPath(std::string_view path) {
  if (IsBucketPath(path)) {
    const auto [bucket, name] = BucketPath(path);
    return std::string(kBucketScheme) + bucket + (name.empty() ? "" : "/") + name;
  }
  if (!Scheme(path).empty()) return std::string(path);
  std::error_code error;
  const std::string canonical = std::filesystem::weakly_canonical(AbsolutePath(path), error);
  if (error) throw SystemError("resolve", path, error.value());
  return std::string(WithoutEndSlashes(canonical));
}

}  // namespace joist::storage
