#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "joist/formats/columns.h"
#include "joist/formats/csv.h"
#include "joist/formats/csv_layout.h"
#include "joist/formats/text.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

class UrlListReader final : public RowReader {
 public:
  UrlListReader(const std::string& path, const ReadOptions& options)
      : lines_(OpenTableLines(path, options, options.range)), at_top_(options.range.begin == 0) {
    SetSchema(Schema({{"url", Text()}}));
  }

  ReadStatus Next(Row& row) override {
    std::string_view line;
    do {
      const ReadStatus status = lines_.Next(line);
      if (status == ReadStatus::kRejected) return Rejected(lines_.rejection());
      if (status == ReadStatus::kEnd) return status;
      line = Trim(WithoutByteOrderMark(line));
      // A spreadsheet quotes a cell that holds a comma.
      if (line.size() >= 2 && line.starts_with('"') && line.find('"', 1) == line.size() - 1) {
        line = line.substr(1, line.size() - 2);
      }
    } while (line.empty() || IsHeader(line) || (at_top_ && line.starts_with("# ")));
    at_top_ = false;
    if (!IsUtf8(line)) return Rejected(kBadEncoding, std::string(kNotUtf8));
    row.Reuse(schema());
    Overwrite(row[0].Mutable<std::string>(), line);
    return ReadStatus::kRecord;
  }

  std::int64_t line() const override { return lines_.line(); }

 private:
  static bool IsHeader(std::string_view line) {
    return std::ranges::any_of(std::array{"url", "urls", "image_url"}, [&](const char* name) {
      return absl::EqualsIgnoreCase(line, name);
    });
  }

  LineReader lines_;
  bool at_top_;
};

// Whether the file has a header that a list would not have.
bool IsTable(const std::string& path, const ReadOptions& options) {
  if (options.delimiter || !options.header.empty()) return true;
  if (std::ranges::none_of(options.columns, &Column::required)) return false;
  std::string_view first;
  if (OpenTableLines(path, options, {}).Next(first) != ReadStatus::kRecord) return false;
  const CsvLayout layout = FindCsvLayout(path, options, '\t');
  const auto wants_url = [](const Column& column) {
    return column.required && RankOf("url", column);
  };
  // A URL may well hold ",url,".
  const auto is_address = [](const std::string& name) { return name.contains('/'); };
  return layout.has_required && std::ranges::none_of(layout.names, is_address) &&
         (layout.names.size() > 1 || std::ranges::none_of(options.columns, wants_url));
}

}  // namespace

std::unique_ptr<RowReader> OpenUrlList(const std::string& path, const ReadOptions& options) {
  if (IsTable(path, options)) return OpenTsv(path, options);
  return Project(std::make_unique<UrlListReader>(path, options), options, path);
}

}  // namespace joist::formats
