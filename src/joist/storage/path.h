#pragma once

#include <string>
#include <string_view>

namespace joist::storage {

// Paths are local ("data/a.csv") or have a scheme ("gs://bucket/a.csv").

// "gs" for "gs://bucket/a", as written. Empty for a local path.
std::string_view Scheme(std::string_view path);

// `name` inside `folder`; `name` alone when `folder` is empty.
std::string JoinPath(std::string_view folder, std::string_view name);
// The folder that holds `path`: "." for a bare name, and "/" for "/".
std::string ParentPath(std::string_view path);
// The last name in `path`, whether or not slashes follow it.
std::string BaseName(std::string_view path);

// Both of these return a path with a scheme unchanged.

// Starts a relative path at the working folder. Keeps links, and so keeps ".." too.
std::string AbsolutePath(std::string_view path);
// The absolute path without links, "." or "..". Its end need not exist. Throws Error.
std::string CanonicalPath(std::string_view path);

}  // namespace joist::storage
