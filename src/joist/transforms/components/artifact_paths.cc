#include "joist/transforms/components/artifact_paths.h"

#include <chrono>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::components {

std::string Locate(const std::string& path, bool remote) {
  constexpr std::string_view kMounts = "/gcs/";
  if (!path.starts_with(kMounts)) return path;
  const std::string mount = path.substr(0, path.find('/', kMounts.size()));
  if (!remote && storage::FileSystemFor(mount).Stat(mount)) return path;
  return "gs://" + path.substr(kMounts.size());
}

std::string NewArtifactPath(const std::string& base, std::string_view stem) {
  if (base.empty()) throw UsageError("--base-artifact-path needs the name of a folder");
  const std::int64_t micros =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  return storage::JoinPath(storage::AbsolutePath(base),
                           Formatted("{}_{}.{:06}", stem, micros / 1'000'000, micros % 1'000'000));
}

void WriteOutputFile(const std::string& file, const std::string& location) {
  const std::string path = Locate(file);
  storage::FileSystem& files = storage::FileSystemFor(path);
  files.MakeFolders(storage::ParentPath(path));
  files.Publish(path, location);
}

}  // namespace joist::components
