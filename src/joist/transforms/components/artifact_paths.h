#pragma once

// How the components of Beam's Kubeflow example pass data: each stores its own under a base path,
// and writes only that location to the file that Kubeflow names.

#include <string>
#include <string_view>

namespace joist::components {

// Where Joist finds what a user calls `path`. Vertex AI shows gs://b as /gcs/b; where it does not,
// or on `remote` workers, that means the bucket itself.
std::string Locate(const std::string& path, bool remote = false);

// BASE/`stem`_SECONDS, with microseconds, and absolute so that any later step finds it.
std::string NewArtifactPath(const std::string& base, std::string_view stem);

// Writes `location` to the file, with no line end, and makes its folder.
void WriteOutputFile(const std::string& file, const std::string& location);

}  // namespace joist::components
