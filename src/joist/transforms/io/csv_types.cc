#include "joist/transforms/io/csv_types.h"

#include "joist/formats/convert.h"
#include "joist/formats/csv.h"
#include "joist/storage/file_system.h"

namespace joist {
namespace {

constexpr std::size_t kSampleBytes = 16 * kMiB;

enum Seen : unsigned { kBool = 1, kInteger = 2, kLongInteger = 4, kReal = 8, kText = 16 };

unsigned Classify(std::string_view text) {
  text = formats::Trim(text);
  if (text.empty()) return 0;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9') return kText;
  if (const auto integer = formats::ParseNumber<std::int64_t>(text)) {
    return formats::ExactInteger(static_cast<double>(*integer)) ? kInteger : kLongInteger;
  }
  if (digits.find_first_not_of("0123456789") == std::string_view::npos) return kText;
  if (formats::ParseDouble(text)) return kReal;
  const std::string lower = formats::AsciiLower(text.substr(0, 6));
  return lower == "true" || lower == "false" ? kBool : kText;
}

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
  std::map<std::string, unsigned> seen;
  std::size_t bytes = 0;
  for (const storage::FileInfo& file : storage::Match(pattern)) {
    const auto reader = formats::OpenCsv(file.path, internal::ToReadOptions(options));
    std::vector<unsigned*> columns;
    for (const Field& field : reader->schema().fields()) columns.push_back(&seen[field.name]);
    Row row;
    for (formats::ReadStatus status;
         bytes < kSampleBytes && (status = reader->Next(row)) != formats::ReadStatus::kEnd;) {
      for (std::size_t i = 0; status == formats::ReadStatus::kRecord && i < columns.size(); ++i) {
        if (row[i].is_null()) continue;
        bytes += row[i].AsString().size() + 1;
        if ((*columns[i] & kText) == 0) *columns[i] |= Classify(row[i].AsString());
      }
    }
    bytes += kBytesPerFile;
    if (bytes >= kSampleBytes) break;
  }
  std::map<std::string, std::string> types;
  for (const auto& [name, kinds] : seen) types[name] = TypeName(kinds);
  return types;
}

}  // namespace joist
