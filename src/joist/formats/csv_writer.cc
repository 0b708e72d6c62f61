#include <absl/strings/escaping.h>

#include <array>

#include "joist/formats/convert.h"
#include "joist/formats/csv.h"
#include "joist/formats/json.h"

namespace joist::formats {
namespace {

class CsvWriter final : public RowWriter {
 public:
  CsvWriter(storage::OutputStream& out, Schema schema, const CsvWriteOptions& options)
      : out_(out), schema_(schema), options_(options) {
    for (const char c : {'"', '\n', '\r', options.delimiter}) {
      needs_quotes_[static_cast<unsigned char>(c)] = 1;
    }
    if (!options.header) return;
    for (const Field& field : schema.fields()) {
      AppendString(field.name);
      line_ += options_.delimiter;
    }
    EndLine();
  }

  void Write(const Row& row) override {
    CheckSchema(row, schema_);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].is_null()) Append(row[i], schema_[i].type);
      line_ += options_.delimiter;
    }
    EndLine();
  }

  void Finish() override {}

 private:
  void Append(const Value& value, const FieldType& type) {
    if (type.kind == FieldType::kString) {
      AppendString(value.AsString());
    } else if (type.kind == FieldType::kBytes) {
      line_ += absl::Base64Escape(value.AsString());
    } else if (IsNested(type.kind)) {
      std::string json;
      AppendJson(value, type, json);
      AppendString(json);
    } else {
      AppendText(value, type, line_);
    }
  }

  void AppendString(std::string_view text) {
    const bool formula = options_.for_spreadsheets && !text.empty() &&
                         std::string_view("=+-@\t\r").contains(text[0]);
    unsigned special = formula || text.starts_with(' ') ? 1 : 0;
    for (const char c : text) special |= needs_quotes_[static_cast<unsigned char>(c)];
    if (special == 0) {
      line_ += text;
      return;
    }
    line_ += formula ? "\"'" : "\"";
    for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;) {
      line_.append(text.substr(0, quote + 1)).push_back('"');
      text.remove_prefix(quote + 1);
    }
    line_.append(text).push_back('"');
  }

  void EndLine() {
    if (line_.empty()) return;
    // A lone empty field would be a blank line, which readers skip.
    if (line_.size() == 1) line_.insert(0, "\"\"");
    line_.back() = '\n';
    out_.Write(line_);
    line_.clear();
  }

  storage::OutputStream& out_;
  Schema schema_;
  CsvWriteOptions options_;
  std::array<unsigned char, 256> needs_quotes_{};
  std::string line_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeCsvWriter(storage::OutputStream& out, Schema schema,
                                         const CsvWriteOptions& options) {
  return std::make_unique<CsvWriter>(out, schema, options);
}

}  // namespace joist::formats
