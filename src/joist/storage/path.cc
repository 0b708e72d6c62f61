#include "joist/storage/path.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "joist/base/error.h"

namespace joist::storage {
namespace {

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

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string ParentPath(std::string_view path) {
  path = WithoutEndSlashes(path);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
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
  if (!Scheme(path).empty()) return std::string(path);
  std::error_code error;
  const std::string canonical = std::filesystem::weakly_canonical(AbsolutePath(path), error);
  if (error) throw SystemError("resolve", path, error.value());
  return std::string(WithoutEndSlashes(canonical));
}

}  // namespace joist::storage
