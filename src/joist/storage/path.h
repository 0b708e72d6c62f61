#pragma once

#include <string>
#include <string_view>

namespace joist::storage {

// Paths are local ("data/a.csv") or have a scheme ("gs://bucket/a.csv").

// "gs" for "gs://bucket/a", as written. Empty for a local path.
std::string_view Scheme(std::string_view path);

bool IsBucketPath(std::string_view path);

// "gs://bucket/a/./b/" has the bucket "bucket" and the name "a/b": "." and ".." are resolved as in
// a folder, and slashes at the end are dropped. The name of a bucket's top is empty.
struct BucketPath {
  explicit BucketPath(std::string_view path);

  std::string bucket;
  std::string name;
};

// `name` inside `folder`; `name` alone when `folder` is empty.
std::string JoinPath(std::string_view folder, std::string_view name);
// The folder that holds `path`: "." for a bare name, and itself for "/" or a bucket.
std::string ParentPath(std::string_view path);
// The last name in `path`, whether or not slashes follow it.
std::string BaseName(std::string_view path);

// Starts a relative path at the working folder. Keeps links, and so keeps ".." too.
// A path with a scheme stays as it is.
std::string AbsolutePath(std::string_view path);
// The absolute path without links, "." or "..". Its end need not exist. Throws Error.
std::string CanonicalPath(std::string_view path);

}  // namespace joist::storage
