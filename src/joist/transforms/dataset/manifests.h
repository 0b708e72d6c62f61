#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "joist/formats/reader.h"
#include "joist/model/struct_schema.h"

namespace joist::dataset {

// How manifests are read, and which of their rows are wanted.
struct ManifestSettings {
  std::string url_column;
  std::string caption_column;
  std::string id_column;
  std::string license_column;
  std::string checksum_column;
  std::vector<std::string> keep_columns;
  std::vector<std::string> columns;
  std::string delimiter;
  bool tsv_quoting = false;
  std::string encoding;
  std::vector<std::string> license;

  static constexpr std::array kHelp = {
      "The column with each image's URL or path; else image_url or url",
      "The column with the caption; else caption or text",
      "The column with the id; else id, or the row's number",
      "The column with the licence; else image_license or license",
      "A column with each image's MD5 or SHA-256, to check",
      "More columns to store, as A,B; A=NAME renames one",
      "The column names of a file with no header line, as A,B",
      "The character between fields; else told from the header",
      "Read quotes in TSV as in CSV",
      "The text encoding, such as latin1 or utf-16; else UTF-8",
      "Keep only rows with this licence (repeats)"};
};
JOIST_SCHEMA(ManifestSettings, url_column, caption_column, id_column, license_column,
             checksum_column, keep_columns, columns, delimiter, tsv_quoting, encoding, license);

// The files that these files, folders and globs name, as absolute paths, each once. From a folder
// come only files named like manifests, and never a part of the dataset in `output`.
// Throws UsageError when a pattern names none.
std::vector<std::string> FindManifests(const std::vector<std::string>& patterns,
                                       const std::string& output);

// Opens manifests so that their rows all have the same fields.
class Manifests {
 public:
  // All text, and null where absent. The kept columns follow, and then the checksum if any.
  enum Field { kId, kUrl, kCaption, kLicense, kFirstKept };

  // Looks at the start of every file. Throws UsageError when one lacks a column that is needed.
  Manifests(std::vector<std::string> files, const ManifestSettings& settings);

  const std::vector<std::string>& files() const { return files_; }
  // Under the names that samples give them.
  const std::vector<joist::Field>& kept() const { return kept_; }

  std::unique_ptr<formats::RowReader> Open(const std::string& file) const;

 private:
  void Survey();

  std::vector<std::string> files_;
  formats::ReadOptions options_;
  std::vector<joist::Field> kept_;
};

}  // namespace joist::dataset
