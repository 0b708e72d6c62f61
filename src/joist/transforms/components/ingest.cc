#include "joist/transforms/components/ingest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/json.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/transforms/components/artifact_paths.h"
#include "joist/transforms/components/coco.h"
#include "joist/transforms/dataset/manifests.h"

namespace joist::components {
namespace {

using dataset::Manifests;

Error BadId(std::string_view id) {
  return Error(Formatted("the id {:?} is not a 32-bit integer, as a sample's has to be", id),
               {.help = "--renumber numbers the rows instead"});
}

// The rows will lie in another folder than their manifest.
std::string Anchor(std::string_view location, const std::string& folder) {
  location = absl::StripAsciiWhitespace(location);
  const bool stands =
      location.empty() || location.starts_with('/') || !storage::Scheme(location).empty();
  return stands ? std::string(location) : storage::JoinPath(folder, location);
}

class Ingester {
 public:
  Ingester(const IngestSettings& settings, storage::OutputStream& out)
      : images_(settings.images.empty() ? "" : storage::AbsolutePath(settings.images)),
        renumber_(settings.renumber),
        writer_(formats::MakeJsonLinesWriter(out)) {}

  void Add(const std::string& file) {
    const auto write = [this](CaptionRow& row) { Write(row); };
    if (!absl::EndsWithIgnoreCase(file, ".json") || !ReadCoco(file, images_, write))
      AddManifest(file);
  }

  std::int64_t Finish() {
    writer_->Finish();
    return rows_;
  }

 private:
  void AddManifest(const std::string& file) {
    const std::string folder = images_.empty() ? storage::ParentPath(file) : images_;
    const auto reader = Manifests({file}, {}).Open(file);
    Row record;
    for (formats::ReadStatus status;
         (status = reader->Next(record)) != formats::ReadStatus::kEnd;) {
      try {
        if (status == formats::ReadStatus::kRejected) throw Error(reader->rejection().detail);
        CaptionRow row{.id = rows_ + 1,
                       .caption = TextOf(record[Manifests::kCaption]),
                       .image_url = TextOf(record[Manifests::kUrl]),
                       .image_license = TextOf(record[Manifests::kLicense])};
        if (row.image_url) row.image_url = Anchor(*row.image_url, folder);
        if (reader->found(Manifests::kId) && !renumber_) {
          const std::string text = TextOf(record[Manifests::kId]).value_or("");
          const std::optional<std::int32_t> id = ParseId(text);
          if (!id) throw BadId(text);
          row.id = *id;
        }
        Write(row);
      } catch (const Error& error) {
        throw Error("cannot ingest a record", {.at = Formatted("{}:{}", file, reader->line()),
                                               .cause = error.message(),
                                               .help = error.details().help});
      }
    }
  }

  void Write(CaptionRow& row) {
    ++rows_;
    if (renumber_) row.id = rows_;
    if (!std::in_range<std::int32_t>(row.id)) throw BadId(std::to_string(row.id));
    ToRow(row, scratch_);
    writer_->Write(scratch_);
  }

  std::string images_;
  bool renumber_;
  std::unique_ptr<formats::RowWriter> writer_;
  std::int64_t rows_ = 0;
  Row scratch_;
};

}  // namespace

std::int64_t Ingest(const std::vector<std::string>& sources, const IngestSettings& settings,
                    const std::string& output) {
  std::vector<std::string> patterns;
  patterns.reserve(sources.size());
  for (const std::string& source : sources) patterns.push_back(Locate(source));
  const std::vector<std::string> inputs = dataset::FindManifests(patterns, output);

  storage::FileSystem& files = storage::FileSystemFor(output);
  const std::string folder = storage::ParentPath(output);
  const std::string partial = storage::JoinPath(folder, "." + storage::BaseName(output));
  files.MakeFolders(folder);
  try {
    const auto out = files.Create(partial, storage::Durability::kSynced);
    Ingester ingester(settings, *out);
    for (const std::string& input : inputs) ingester.Add(input);
    const std::int64_t rows = ingester.Finish();
    if (rows == 0) throw Error("the sources hold no rows");
    out->Close();
    files.Rename(partial, output);
    return rows;
  } catch (...) {
    files.Remove(partial);
    throw;
  }
}

}  // namespace joist::components
