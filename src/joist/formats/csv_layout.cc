#include "joist/formats/csv_layout.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/columns.h"
#include "joist/formats/text.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

constexpr int kHeaderSearchLines = 100;
constexpr std::size_t kMaxColumns = 100'000;
constexpr std::string_view kDelimiters = ",\t;|";

// The separator that Excel's "sep=;" line names.
std::optional<char> DeclaredDelimiter(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || AsciiLower(line.substr(0, 4)) != "sep=") return std::nullopt;
  return line[4];
}

bool AllQuoted(const CsvSplitter& splitter) {
  for (std::size_t i = 0; i < splitter.size(); ++i) {
    if (!splitter.quoted(i) && !splitter.raw(i).empty()) return false;
  }
  return true;
}

class LayoutFinder {
 public:
  LayoutFinder(const std::string& path, const ReadOptions& options, char expected)
      : path_(path),
        options_(options),
        lines_(OpenTableLines(path, options, {})),
        expected_(options.delimiter.value_or(expected)),
        unquoted_tabs_(expected == '\t'),
        fixed_(options.delimiter.has_value()) {}

  CsvLayout Find() {
    if (!NextLine()) return WithNames({.dialect = DialectFor(expected_)}, options_.header);
    std::uint64_t start = 0;
    if (const auto declared = DeclaredDelimiter(lines_.Retreat())) {
      if (!std::exchange(fixed_, true)) expected_ = *declared;
      start = lines_.next_offset();
      if (!NextLine()) return WithNames({.data_offset = start}, options_.header);
    }
    if (!options_.header.empty()) return WithoutHeader(start);
    CsvLayout layout = FindHeader();
    if (layout.width > kMaxColumns) {
      throw UsageError(Formatted("{} has more than {}", path_, CountOf(kMaxColumns, "column")));
    }
    WidenToFirstRow(layout);
    return layout;
  }

 private:
  // Moves to the next line that holds more than separators.
  bool NextLine() {
    for (std::string_view line;;) {
      const ReadStatus status = lines_.Next(line);
      if (status == ReadStatus::kRejected && !seen_text_) {
        throw UsageError(Formatted("cannot read the first line of {}", path_),
                         {.cause = lines_.rejection().detail});
      }
      if (status != ReadStatus::kRecord) return false;
      if (IsComment(line, options_.comment)) continue;
      if (line.find_first_not_of(" \r,\t;|\"") != std::string_view::npos) return seen_text_ = true;
    }
  }

  std::string Candidates() const {
    return std::string(1, expected_).append(fixed_ ? "" : kDelimiters);
  }

  CsvDialect DialectFor(char delimiter) const {
    return {.delimiter = delimiter,
            .quoting = options_.quoting.value_or(delimiter != '\t' || !unquoted_tabs_),
            .comment = options_.comment};
  }

  // The current line as a header, with one separator.
  CsvLayout Cut(char delimiter) {
    CsvLayout layout{.dialect = DialectFor(delimiter)};
    const std::string_view line = lines_.Retreat();
    const auto separators = std::ranges::count(line, delimiter);
    CsvSplitter splitter(
        {.delimiter = delimiter, .quoting = true, .spaced = true, .comment = options_.comment});
    const bool split = splitter.Split(line, &lines_, kMaxColumns) == CsvSplitter::Result::kOk;
    if (split && AllQuoted(splitter)) layout.dialect.quoting = options_.quoting.value_or(true);
    if (!split || !layout.dialect.quoting) {
      splitter =
          CsvSplitter({.delimiter = delimiter, .quoting = false, .comment = options_.comment});
      splitter.Split(lines_.Retreat(), nullptr, 0);
    }
    const std::string spaced{delimiter, ' '};
    layout.dialect.spaced =
        separators > 0 && splitter.record().find(spaced) == splitter.record().find(delimiter);
    layout.data_offset = lines_.next_offset();
    layout.width = splitter.size();
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(splitter.size(), kMaxColumns); ++i) {
      names.emplace_back(Trim(splitter.text(i)));
    }
    return WithNames(std::move(layout), std::move(names));
  }

  CsvLayout WithNames(CsvLayout layout, std::vector<std::string> names) const {
    while (!names.empty() && names.back().empty()) names.pop_back();
    layout.names = std::move(names);
    layout.width = std::max(layout.width, layout.names.size());
    layout.has_required = true;
    std::unordered_set<std::string> folded;
    for (const std::string& name : layout.names) folded.insert(FoldName(name));
    const auto is_there = [&](const std::string& name) { return folded.contains(FoldName(name)); };
    for (const Column& column : options_.columns) {
      const bool named = column.names.empty() ? is_there(column.name)
                                              : std::ranges::any_of(column.names, is_there);
      layout.matches += named ? 1 : 0;
      if (column.required && !named) layout.has_required = false;
    }
    return layout;
  }

  CsvLayout BestCut() {
    const auto merit = [](const CsvLayout& layout) {
      return std::tuple(layout.has_required, layout.matches, layout.names.size() > 1);
    };
    std::optional<CsvLayout> best;
    for (const char delimiter : Candidates()) {
      if (best && !lines_.Retreat().contains(delimiter)) continue;
      CsvLayout layout = Cut(delimiter);
      if (!best || merit(layout) > merit(*best)) best = std::move(layout);
    }
    lines_.Retreat();
    return *best;
  }

  CsvLayout FindHeader() {
    CsvLayout best = BestCut();
    const auto merit = [](const CsvLayout& layout) {
      return std::pair(layout.has_required, layout.matches);
    };
    // A line that names two wanted columns is no title.
    for (int above = 1; above < kHeaderSearchLines && !options_.columns.empty() &&
                        merit(best) < std::pair(true, 2) && NextLine();
         ++above) {
      CsvLayout layout = BestCut();
      layout.title_lines = above;
      if (merit(layout) > merit(best)) best = std::move(layout);
    }
    return best;
  }

  // Takes the separator that gives the first row as many fields as there are names.
  CsvLayout WithoutHeader(std::uint64_t start) {
    CsvLayout layout =
        WithNames({.dialect = DialectFor(expected_), .data_offset = start}, options_.header);
    for (const char delimiter : Candidates()) {
      CsvSplitter splitter(DialectFor(delimiter));
      if (splitter.Split(lines_.Retreat(), &lines_, layout.width) == CsvSplitter::Result::kOk &&
          splitter.size() == layout.width) {
        layout.dialect = DialectFor(delimiter);
        return layout;
      }
    }
    WidenToFirstRow(layout);
    return layout;
  }

  // Some programs end every row with a separator, but not the header.
  void WidenToFirstRow(CsvLayout& layout) const {
    LineReader lines = OpenTableLines(path_, options_, {});
    std::string_view line;
    do {
      if (lines.Next(line) != ReadStatus::kRecord) return;
    } while (lines.next_offset() <= layout.data_offset || Trim(line).empty());
    CsvSplitter splitter(layout.dialect);
    if (splitter.Split(line, &lines, layout.width) != CsvSplitter::Result::kOk) return;
    for (std::size_t i = layout.names.size(); i < splitter.size(); ++i) {
      if (!Trim(splitter.raw(i)).empty()) return;
    }
    layout.width = std::max(layout.width, splitter.size());
  }

  const std::string& path_;
  const ReadOptions& options_;
  LineReader lines_;
  char expected_;
  bool unquoted_tabs_;
  bool fixed_;
  bool seen_text_ = false;
};

}  // namespace

CsvLayout FindCsvLayout(const std::string& path, const ReadOptions& options, char expected) {
  return LayoutFinder(path, options, expected).Find();
}

std::vector<Field> FieldsOfHeader(const std::vector<std::string>& names) {
  std::vector<Field> fields;
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, int> uses;
  for (const std::string& name : names) {
    const std::string stem = name.empty() ? Formatted("column_{}", fields.size() + 1) : name;
    std::string unique = stem;
    while (!taken.insert(unique).second) unique = Formatted("{}_{}", stem, ++uses[stem] + 1);
    fields.push_back({std::move(unique), Text()});
  }
  return fields;
}

}  // namespace joist::formats
