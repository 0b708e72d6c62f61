#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/formats/columns.h"
#include "joist/formats/convert.h"
#include "joist/formats/csv.h"
#include "joist/formats/csv_layout.h"
#include "joist/formats/datums.h"
#include "joist/formats/text.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

constexpr std::string_view kQuotingHint =
    "quotes in TSV are read as text; if they enclose fields, pass --tsv-quoting";

// A line cannot be told from the inside of a quoted field without reading all before it.
ByteRange SafeRange(const ReadOptions& options, const CsvDialect& dialect) {
  if (!dialect.quoting || options.range.aligned) return options.range;
  return options.range.begin == 0 ? ByteRange() : ByteRange{.end = 0};
}

Selection SelectFromHeader(const std::vector<std::string>& names, const ReadOptions& options,
                           const std::string& path) {
  try {
    return Select(FieldsOfHeader(names), options, path);
  } catch (const UsageError& error) {
    if (!options.header.empty() || !error.details().help.empty()) throw;
    throw UsageError(error.message(),
                     {.cause = error.details().cause,
                      .help = "if the file has no header line, name its fields with --columns"});
  }
}

std::multiset<std::string> InLowerCase(const std::vector<std::string>& names) {
  std::multiset<std::string> lower;
  for (const std::string& name : names) lower.insert(AsciiLower(name));
  return lower;
}

// A job opens a file several times: for its types, for its schema and to read it.
bool IsFirstWarningAbout(const std::string& path) {
  static std::mutex mutex;
  static std::set<std::string> paths;
  const std::scoped_lock lock(mutex);
  return paths.insert(path).second;
}

// False if a record that starts on the line surely ends there. An odd run of quotes that cannot
// begin a field either closes one or is text, so only the last run need be looked at.
bool MayEndInQuotes(std::string_view line, const CsvDialect& dialect) {
  const auto* last = static_cast<const char*>(memrchr(line.data(), '"', line.size()));
  if (last == nullptr) return false;
  const std::size_t end = last - line.data();
  const std::size_t before = line.find_last_not_of('"', end);
  return before == std::string_view::npos || (end - before) % 2 == 0 ||
         line[before] == dialect.delimiter || line[before] == ' ';
}

class CsvReader final : public RowReader {
 public:
  CsvReader(const std::string& path, const ReadOptions& options, CsvLayout layout)
      : path_(path),
        options_(options),
        layout_(std::move(layout)),
        lines_(OpenTableLines(path, options, SafeRange(options, layout_.dialect))),
        splitter_(layout_.dialect) {
    Selection selection = SelectFromHeader(layout_.names, options, path);
    SetSchema(selection.schema, std::move(selection.found));
    sources_ = std::move(selection.sources);
    options_.columns = std::move(selection.columns);
    if (layout_.title_lines > 0 && options.range.begin == 0 && IsFirstWarningAbout(path)) {
      Warn(Formatted("{}: passed over {} line{} above the header", path, layout_.title_lines,
                     layout_.title_lines == 1 ? "" : "s"));
    }
  }

  ReadStatus Next(Row& row) override {
    const ReadStatus status = NextRecord();
    return status == ReadStatus::kRecord ? Decode(row) : status;
  }

  bool UseColumns(const FieldMask& fields) override {
    constexpr std::size_t kBatchValues = 1 << 16;
    const auto needs_value = [](const Field& field) {
      return IsNested(field.type.kind) || field.type.kind == FieldType::kBytes;
    };
    if (fields.empty() || std::ranges::any_of(schema().fields(), needs_value)) return false;
    capacity_ = std::clamp<std::size_t>(kBatchValues / fields.size(), 1, ColumnBatch::kCapacity);
    values_.resize(capacity_ * fields.size());
    columns_.assign(fields.size(), nullptr);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i]) columns_[i] = &values_[i * capacity_];
    }
    return true;
  }

  ReadStatus NextColumns(ColumnBatch& batch) override {
    constexpr std::size_t kBatchBytes = 256 * kKiB;
    if (std::exchange(rejection_waits_, false)) return ReadStatus::kRejected;
    pool_.Reset();
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < capacity_ && bytes < kBatchBytes; ++count) {
      ReadStatus status = NextRecord();
      if (status == ReadStatus::kRecord) status = DecodeColumns(count);
      if (status != ReadStatus::kRecord) {
        if (count == 0) return status;
        rejection_waits_ = status == ReadStatus::kRejected;
        break;
      }
      bytes += splitter_.record().size();
    }
    batch = {columns_, ColumnBatch::FirstRows(count)};
    return ReadStatus::kRecord;
  }

  std::int64_t line() const override { return lines_.line(); }

 private:
  // Leaves the record in `splitter_`.
  ReadStatus NextRecord() {
    for (std::string_view line;;) {
      const ReadStatus status = lines_.Next(line);
      if (status == ReadStatus::kRejected) return Rejected(lines_.rejection());
      if (status == ReadStatus::kEnd) return status;
      if (lines_.next_offset() <= layout_.data_offset || IsBlank(line)) continue;
      // Joining files leaves their byte-order marks in the middle.
      if (line.starts_with(kByteOrderMark) && IsMarkedHeader(line)) continue;

      const auto result = splitter_.Split(line, &lines_, layout_.width);
      if (result == CsvSplitter::Result::kUnclosedQuote) return Malformed("a quote never closes");
      if (result == CsvSplitter::Result::kTextAfterQuote) {
        return Malformed("a quote does not close where its field ends");
      }
      if (options_.skip_filler_rows && (IsEmptyRow() || TakeHeader())) continue;
      return CheckRecord();
    }
  }

  bool IsBlank(std::string_view line) const {
    return (Trim(line).empty() && !line.contains(layout_.dialect.delimiter)) ||
           IsComment(line, layout_.dialect.comment);
  }

  bool EmptyFrom(std::size_t first) const {
    for (std::size_t i = first; i < splitter_.size(); ++i) {
      if (!Trim(splitter_.raw(i)).empty()) return false;
    }
    return true;
  }
  bool IsEmptyRow() const { return EmptyFrom(0); }

  bool IsMarkedHeader(std::string_view line) {
    return options_.skip_filler_rows &&
           splitter_.Split(WithoutByteOrderMark(line), nullptr, 0) == CsvSplitter::Result::kOk &&
           TakeHeader();
  }

  // Whether the record repeats the header. The rows after it follow its order of columns.
  bool TakeHeader() {
    const std::size_t count = layout_.names.size();
    const auto same = [](std::string_view a, std::string_view b) {
      return a.size() == b.size() && absl::EqualsIgnoreCase(a, b);
    };
    const std::string_view first = Trim(splitter_.raw(0));
    if (splitter_.size() < count ||
        std::ranges::none_of(layout_.names, [&](const auto& name) { return same(name, first); })) {
      return false;
    }
    std::vector<std::string> names;
    names.reserve(count);
    for (std::size_t i = 0; i < count; ++i) names.emplace_back(Trim(splitter_.text(i)));
    if (!EmptyFrom(count) || InLowerCase(names) != InLowerCase(layout_.names)) return false;
    sources_ = SelectFromHeader(names, options_, path_).sources;
    return true;
  }

  // Blames only the record's first line, so that a stray quote costs no other row.
  ReadStatus Malformed(std::string detail) {
    lines_.Retreat();
    return Rejected(kMalformed, std::move(detail));
  }

  // A TSV file that was not said to be quoted, or not to be.
  bool QuotingInDoubt() const { return !layout_.dialect.quoting && !options_.quoting; }

  // Such a field is valid as it stands, so it is kept, but it is likely not what was meant.
  void WarnOfQuotedField() {
    for (std::size_t i = 0; i < splitter_.size() && !warned_; ++i) {
      const std::string_view text = splitter_.raw(i);
      warned_ = text.size() > 4 && text.starts_with('"') && text.ends_with('"') &&
                text.substr(1, text.size() - 2).contains("\"\"");
      if (warned_) Warn(Formatted("{}:{}: {}", path_, line(), kQuotingHint));
    }
  }

  ReadStatus CheckRecord() {
    const std::size_t count = splitter_.size();
    if (count < layout_.names.size() || count > layout_.width || !EmptyFrom(layout_.names.size())) {
      const bool quoted = QuotingInDoubt() && splitter_.record().contains('"');
      return Malformed(Formatted("the row has {} field{} where {} are expected{}{}", count,
                                 count == 1 ? "" : "s", layout_.names.size(), quoted ? "; " : "",
                                 quoted ? kQuotingHint : ""));
    }
    if (QuotingInDoubt()) WarnOfQuotedField();
    if (!IsUtf8(splitter_.record())) {
      return Rejected(kBadEncoding, std::string(kNotUtf8));
    }
    return ReadStatus::kRecord;
  }

  ReadStatus Decode(Row& row) {
    row.Reuse(schema());
    const std::span<const Field> fields = schema().fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (sources_[i] && fields[i].type.kind == FieldType::kString) {
        splitter_.CopyTo(*sources_[i], row[i].Mutable<std::string>());
      } else if (auto parsed = Parse(sources_[i], fields[i], row[i]); !parsed) {
        return Rejected(parsed.error());
      }
    }
    return ReadStatus::kRecord;
  }

  // A field that nothing reads is parsed too, since it may reject the record.
  ReadStatus DecodeColumns(std::size_t position) {
    const std::span<const Field> fields = schema().fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      Datum& value = values_[i * capacity_ + position];
      if (sources_[i] && fields[i].type.kind == FieldType::kString) {
        if (columns_[i] != nullptr) value = pool_.Keep(splitter_.View(*sources_[i], text_));
      } else if (auto parsed = Parse(sources_[i], fields[i], scalar_)) {
        value = Datum::Of(scalar_, fields[i].type);
      } else {
        return Rejected(parsed.error());
      }
    }
    return ReadStatus::kRecord;
  }

  OrRejection<void> Parse(std::optional<std::size_t> source, const Field& field, Value& value) {
    if (!source) return SetAbsent(field, value);
    if (IsNested(field.type.kind)) return ParseText(splitter_.text(*source), field, value);
    const std::string_view text = splitter_.raw(*source);
    if (field.type.kind != FieldType::kBytes) return ParseText(text, field, value);
    if (absl::Base64Unescape(text, &value.Mutable<std::string>())) return {};
    return RejectValue("text that is not Base64", field);
  }

  std::string path_;
  ReadOptions options_;
  CsvLayout layout_;
  LineReader lines_;
  CsvSplitter splitter_;
  std::vector<std::optional<std::size_t>> sources_;
  bool warned_ = false;

  // For NextColumns.
  std::size_t capacity_ = 0;
  std::vector<Datum> values_;
  std::vector<const Datum*> columns_;
  DatumPool pool_;
  std::string text_;
  Value scalar_;
  bool rejection_waits_ = false;  // Behind the batch that was last given.
};

}  // namespace

std::unique_ptr<RowReader> OpenCsv(const std::string& path, const ReadOptions& options) {
  return std::make_unique<CsvReader>(path, options, FindCsvLayout(path, options, ','));
}

std::unique_ptr<RowReader> OpenTsv(const std::string& path, const ReadOptions& options) {
  return std::make_unique<CsvReader>(path, options, FindCsvLayout(path, options, '\t'));
}

std::vector<std::uint64_t> CsvRecordStarts(const std::string& path, const ReadOptions& options,
                                           std::uint64_t spacing) {
  std::vector<std::uint64_t> starts;
  if (OpenAsUtf8(path, options.encoding).file() == nullptr) return starts;
  const CsvLayout layout = FindCsvLayout(path, options, ',');
  LineReader lines = OpenTableLines(path, options, {});
  CsvSplitter splitter(layout.dialect);
  // Any line may turn out to begin a record, so a start must lie beyond the reach of every quote.
  std::uint64_t reach = 0;
  std::uint64_t wanted = layout.data_offset + spacing;
  std::string_view line;
  for (ReadStatus status; (status = lines.Next(line)) != ReadStatus::kEnd;) {
    if (status == ReadStatus::kRecord && MayEndInQuotes(line, layout.dialect)) {
      splitter.Split(line, &lines, layout.width);
      reach = std::max(reach, lines.next_offset());
      lines.Retreat();
    }
    if (lines.next_offset() < std::max(wanted, reach)) continue;
    starts.push_back(lines.next_offset());
    wanted = starts.back() + spacing;
  }
  return starts;
}

}  // namespace joist::formats
