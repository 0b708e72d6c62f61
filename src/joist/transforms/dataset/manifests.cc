#include "joist/transforms/dataset/manifests.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/formats/table.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/shard_writer.h"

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

// Whether a file is a shard of any dataset, or lies in one. Each folder is asked about once.
bool IsInShard(const std::string& file, std::map<std::string, bool>& is_dataset) {
  const std::size_t shard = file.rfind("/" + std::string(kShardPrefix));
  if (shard == std::string::npos) return false;
  const auto [folder, is_new] = is_dataset.try_emplace(file.substr(0, shard + 1));
  if (is_new) {
    folder->second = storage::FileSystemFor(file).Stat(Layout(folder->first).job()).has_value();
  }
  return folder->second;
}

bool IsNamedLikeManifest(const std::string& file) {
  const std::string name = absl::AsciiStrToLower(storage::BaseName(file));
  return formats::FormatFromName(name) && name != "readme.txt" && name != "license.txt";
}

// Shards of earlier datasets count only where a pattern names nothing else.
std::vector<std::string> Expand(const std::string& pattern, const std::string& output) {
  const std::vector<storage::FileInfo> matches = storage::Match(pattern);
  const auto named = matches.front().path == pattern
                         ? matches.front()
                         : storage::FileSystemFor(pattern).Stat(pattern);
  const bool is_folder = named && named->is_folder;
  std::vector<std::string> manifests;
  std::vector<std::string> shards;
  std::map<std::string, bool> is_dataset;
  for (const storage::FileInfo& match : matches) {
    const std::string file = Locate(match.path);
    if (IsPartOfDataset(file, output) || (is_folder && !IsNamedLikeManifest(file))) continue;
    (IsInShard(file, is_dataset) ? shards : manifests).push_back(file);
  }
  return manifests.empty() ? shards : manifests;
}

// A type that holds the values of both. Text holds anything, except the unit of a time.
std::optional<FieldType> Widen(const FieldType& a, const FieldType& b) {
  if (a == b) return a;
  if (a.logical != b.logical && (a.kind != FieldType::kString || b.kind != FieldType::kString)) {
    return std::nullopt;
  }
  const auto [least, most] = std::minmax(a.kind, b.kind);
  if (least < FieldType::kByte || most > FieldType::kDouble) return formats::Text();
  return FieldType{most <= FieldType::kInt64 ? FieldType::kInt64 : FieldType::kDouble, true};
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
  return {.columns = {TextColumn("the id", settings.id_column, {"id"}),
                      TextColumn("the url", settings.url_column, {"image_url", "url"}, true),
                      TextColumn("the caption", settings.caption_column, {"caption", "text"}),
                      TextColumn("the license", settings.license_column,
                                 {"image_license", "license"}, by_license)},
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
    const std::vector<std::string> found = Expand(pattern, dataset);
    for (const std::string& file : found) {
      if (seen.insert(file).second) files.push_back(file);
    }
    if (found.empty()) {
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
    options_.columns.push_back({.name = kept_.back().name, .names = {column}, .required = true});
  }
  SampleSchema(kept_, Format::kAvro);  // Refuses the names that no format can keep.
  if (!settings.checksum_column.empty()) {
    options_.columns.push_back(TextColumn("the checksum", settings.checksum_column, {}));
  }

  Survey();
}

// Gives each kept column a type that suits all the files.
void Manifests::Survey() {
  std::vector<std::optional<FieldType>> types(kept_.size());
  bool warned = false;
  for (const std::string& file : files_) {
    const auto reader = Open(file);
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      if (!reader->found(kFirstKept + i)) continue;
      const FieldType here = reader->schema()[kFirstKept + i].type.Nullable();
      const FieldType before = types[i].value_or(here);
      types[i] = Widen(before, here);
      if (types[i]) continue;
      throw UsageError(Formatted("the column \"{}\" is {} in {}, but {} in the manifests before it",
                                 kept_[i].name, here.ToString(), file, before.ToString()),
                       {.help = "give it one type, or leave it out of --keep-columns"});
    }
    if (!warned && reader->found(kUrl) && !reader->found(kCaption) &&
        formats::DetectFormat(file, options_) != formats::Format::kUrlList) {
      Warn(file + " has no column \"caption\" or \"text\"; --caption-column names another");
      warned = true;
    }
  }
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    options_.columns[kFirstKept + i].type = kept_[i].type = types[i].value_or(formats::Text());
  }
}

std::unique_ptr<formats::RowReader> Manifests::Open(const std::string& file) const {
  // A reader may open its file several times. Pinned, an object's start is downloaded once.
  const storage::GenerationPin pin(
      storage::FileSystemFor(file).Stat(file).value_or(storage::FileInfo()));
  return formats::OpenTable(file, options_);
}

}  // namespace joist::dataset
