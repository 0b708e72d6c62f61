#include "joist/transforms/io/csv_types.h"

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/formats/convert.h"
#include "joist/formats/csv.h"
#include "joist/storage/file_system.h"

namespace joist {
namespace {

constexpr std::size_t kSampleBytes = 16 * kMiB;

// A code is digits that a number would not keep, such as 007.
enum Seen : unsigned {
  kBool = 1,
  kInteger = 2,
  kLongInteger = 4,
  kReal = 8,
  kCode = 16,
  kText = 32
};

// Enough texts to tell that a column is not one of numbers with a few slips.
constexpr std::int64_t kManyTexts = 1000;

unsigned Classify(std::string_view text) {
  text = formats::Trim(text);
  if (text.empty()) return 0;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9') return kCode;
  if (const auto integer = formats::ParseNumber<std::int64_t>(text)) {
    return formats::ExactInteger(static_cast<double>(*integer)) ? kInteger : kLongInteger;
  }
  if (digits.find_first_not_of("0123456789") == std::string_view::npos) return kCode;
  if (formats::ParseDouble(text)) return kReal;
  const std::string lower = formats::AsciiLower(text.substr(0, 6));
  if (lower == "true" || lower == "false") return kBool;
  static const Field number{"", {.kind = FieldType::kDouble, .nullable = true}};
  Value value;
  if (text.size() <= 4 && formats::ParseText(text, number, value) && value.is_null()) return 0;
  return kText;
}

// Such as "1,5", "1,234.50", "$2" or "12 %". What these mean depends on who wrote them.
bool IsFormattedNumber(std::string_view text) {
  for (const std::string_view sign : {"$", "€", "£", "¥", "%"}) {
    if (text.starts_with(sign)) text.remove_prefix(sign.size());
    if (text.ends_with(sign)) text.remove_suffix(sign.size());
  }
  text = formats::Trim(text);
  if (text.starts_with('-')) text.remove_prefix(1);
  const bool is_dotted = text.find('.') != text.rfind('.') && !text.contains(',');  // Or a date.
  return !text.empty() && text.find_first_of("0123456789") == 0 && !is_dotted &&
         text.find_first_not_of("0123456789.,") == std::string_view::npos;
}

struct ColumnSample {
  void Add(std::string_view text, const std::string& file, const formats::RowReader& reader) {
    if (texts >= kManyTexts && texts > numbers) return;
    const unsigned kind = Classify(text);
    seen |= kind;
    numbers += (kind & (kInteger | kLongInteger | kReal)) != 0 ? 1 : 0;
    if (kind != kText) return;
    formatted += IsFormattedNumber(formats::Trim(text)) ? 1 : 0;
    if (texts++ == 0) {
      first_text = Formatted("{:?} at {}:{}", formats::Excerpt(text), file, reader.line());
    }
  }

  unsigned seen = 0;
  std::int64_t numbers = 0;
  std::int64_t texts = 0;
  std::int64_t formatted = 0;  // Of the texts.
  std::string first_text;
};

const char* TypeName(unsigned seen) {
  const auto only = [seen](unsigned kinds) { return seen != 0 && (seen & ~kinds) == 0; };
  if (only(kBool)) return "boolean";
  if (only(kInteger | kLongInteger)) return "integer";
  return only(kInteger | kReal) ? "number" : "string";
}

}  // namespace

std::map<std::string, std::string> InferCsvTypes(const std::string& pattern,
                                                 const ReadRowsOptions& options) {
  constexpr std::size_t kBytesPerFile = 256 * kKiB;  // So that few files are opened.
  std::map<std::string, ColumnSample> samples;
  std::size_t bytes = 0;
  std::int64_t rows = 0;
  std::int64_t rejected = 0;
  for (const storage::FileInfo& file : storage::Match(pattern)) {
    const auto reader = formats::OpenCsv(file.path, internal::ToReadOptions(options));
    std::vector<ColumnSample*> columns;
    for (const Field& field : reader->schema().fields()) columns.push_back(&samples[field.name]);
    Row row;
    for (formats::ReadStatus status;
         bytes < kSampleBytes && (status = reader->Next(row)) != formats::ReadStatus::kEnd;) {
      ++(status == formats::ReadStatus::kRecord ? rows : rejected);
      for (std::size_t i = 0; status == formats::ReadStatus::kRecord && i < columns.size(); ++i) {
        if (row[i].is_null()) continue;
        bytes += row[i].AsString().size() + 1;
        columns[i]->Add(row[i].AsString(), file.path, *reader);
      }
    }
    bytes += kBytesPerFile;
    if (bytes >= kSampleBytes) break;
  }
  std::map<std::string, std::string> types;
  for (const auto& [name, sample] : samples) {
    types[name] = TypeName(sample.seen);
    if (sample.texts == 0 || options.types.contains(name)) continue;
    if (sample.formatted == sample.texts) {
      Warn(
          Formatted("the column {:?} is read as text because of {}; save numbers as 1234.5, or "
                    "make it a string with \"types\"",
                    name, sample.first_text));
    } else if (sample.numbers > sample.texts) {
      Warn(
          Formatted("the column {:?} has mostly numbers, but is read as text because of {}; choose "
                    "with \"types\"",
                    name, sample.first_text));
    }
  }
  if (rejected > rows) {
    Warn(
        Formatted("most rows of {} do not fit its first line; if the header is further down, name "
                  "its \"columns\"",
                  pattern));
  } else if (rows == 0 && options.types.size() < samples.size()) {
    Warn(Formatted("{} has no rows, so its columns are text unless \"types\" says otherwise",
                   pattern));
  }
  return types;
}

}  // namespace joist
