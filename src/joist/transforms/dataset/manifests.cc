#include "joist/transforms/dataset/manifests.h"

#include <absl/strings/ascii.h>

#include <set>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/formats/table.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/layout.h"

namespace joist::dataset {
namespace {

// Its own name stays even if it is a link, because relative images start beside that.
std::string Locate(const std::string& file) {
  return storage::JoinPath(storage::CanonicalPath(storage::ParentPath(file)),
                           storage::BaseName(file));
}

bool IsPartOfDataset(const std::string& file, const std::string& output) {
  const Layout layout(output);
  return file.starts_with(layout.Path(kShardPrefix)) || file.starts_with(layout.journal()) ||
         file == layout.rejected() || file == layout.summary() || file == layout.report();
}

std::optional<char> ParseDelimiter(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (text == "\\t" || text == "tab") return '\t';
  if (text.size() == 1) return text[0];
  throw UsageError(Formatted("--delimiter takes one ASCII character or \"tab\", not \"{}\"", text));
}

// A column that the user named has to be there.
formats::Column TextColumn(std::string name, const std::string& given,
                           std::vector<std::string> usual, bool required = false) {
  return {.name = std::move(name),
          .names = given.empty() ? std::move(usual) : std::vector{given},
          .required = required || !given.empty(),
          .type = formats::Text()};
}

formats::ReadOptions ToReadOptions(const ManifestSettings& settings) {
  const bool by_license = !settings.license.empty();
  return {.columns = {TextColumn("id", settings.id_column, {"id"}),
                      TextColumn("url", settings.url_column, {"image_url", "url"}, true),
                      TextColumn("caption", settings.caption_column, {"caption", "text"}),
                      TextColumn("license", settings.license_column, {"image_license", "license"},
                                 by_license)},
          .encoding = settings.encoding,
          .delimiter = ParseDelimiter(settings.delimiter),
          .quoting = settings.tsv_quoting ? std::optional(true) : std::nullopt,
          .header = settings.columns};
}

}  // namespace

std::vector<std::string> FindManifests(const std::vector<std::string>& patterns,
                                       const std::string& output) {
  const std::string dataset = storage::CanonicalPath(output);
  std::vector<std::string> files;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    const auto named = storage::FileSystemFor(pattern).Stat(pattern);
    const bool is_folder = named && named->is_folder;
    bool found = false;
    for (const storage::FileInfo& match : storage::Match(pattern)) {
      const std::string file = Locate(match.path);
      if (IsPartOfDataset(file, dataset) || (is_folder && !formats::FormatFromName(file))) continue;
      found = true;
      if (seen.insert(file).second) files.push_back(file);
    }
    if (!found) {
      throw UsageError(
          "no manifest is at " + pattern,
          {.help =
               "name .jsonl, .csv, .tsv, .parquet or .txt files that are not part of --output"});
    }
  }
  return files;
}

Manifests::Manifests(std::vector<std::string> files, const ManifestSettings& settings)
    : files_(std::move(files)), options_(ToReadOptions(settings)) {
  for (const std::string_view entry : settings.keep_columns) {
    const std::size_t sign = entry.rfind('=');
    const std::string column(absl::StripAsciiWhitespace(entry.substr(0, sign)));
    kept_.push_back({std::string(absl::StripAsciiWhitespace(entry.substr(sign + 1)))});
    options_.columns.push_back(
        {.name = Formatted("kept {}", kept_.size()), .names = {column}, .required = true});
  }
  if (!settings.checksum_column.empty()) {
    options_.columns.push_back(TextColumn("checksum", settings.checksum_column, {}));
  }

  bool warned = false;
  for (const std::string& file : files_) {
    const auto reader = Open(file);
    // The first file that has a kept column sets its type, and the others convert to that.
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      std::optional<FieldType>& type = options_.columns[kFirstKept + i].type;
      if (type) continue;
      kept_[i].type = reader->schema()[kFirstKept + i].type.Nullable();
      if (reader->found(kFirstKept + i)) type = kept_[i].type;
    }
    if (!warned && reader->found(kUrl) && !reader->found(kCaption) &&
        formats::DetectFormat(file, options_) != formats::Format::kUrlList) {
      Warn(file + " has no column \"caption\" or \"text\"; --caption-column names another");
      warned = true;
    }
  }
}

std::unique_ptr<formats::RowReader> Manifests::Open(const std::string& file) const {
  return formats::OpenTable(file, options_);
}

}  // namespace joist::dataset
