#include <absl/strings/escaping.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "joist/base/format.h"
#include "joist/formats/convert.h"
#include "joist/formats/json.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

// How many leading bytes need no escape. With `ascii`, only those count. Tests eight at a time.
std::size_t PlainPrefix(std::string_view text, bool ascii) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::size_t at = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word;) {
    at = std::min(at, text.size() - sizeof word);  // The last word may overlap.
    std::memcpy(&word, text.data() + at, sizeof word);
    // The first byte that is below 0x20, a quote or a backslash gets its top bit set.
    const std::uint64_t special =
        ((word - kOnes * 0x20) | ((word ^ kOnes * '"') - kOnes) | ((word ^ kOnes * '\\') - kOnes)) &
        ~word;
    const std::uint64_t stops = (special | (ascii ? word : 0)) & kOnes * 0x80;
    if (stops != 0) return at + std::countr_zero(stops) / 8;
    at += sizeof word;
    if (at == text.size()) return at;
  }
  for (; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    if (c < 0x20 || (ascii && c >= 0x80) || c == '"' || c == '\\') break;
  }
  return at;
}

// Appends the first character, which is not plain, and returns its length.
[[gnu::noinline]] std::size_t AppendSpecial(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  if (const std::size_t index = kEscaped.find(text[0]); index != std::string_view::npos) {
    out += {'\\', kLetters[index]};
    return 1;
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::size_t length = 0;
  UChar32 code = 0;
  U8_NEXT(bytes, length, text.size(), code);  // NOLINT(bugprone-*)
  if (code < 0) {
    out += "\xEF\xBF\xBD";
  } else if (code < 0x20) {
    out += Formatted("\\u{:04x}", code);
  } else {
    out += text.substr(0, length);
  }
  return length;
}

// Prices and the like, far quicker than the search for the shortest digits, and with its result.
bool AppendThousandths(double value, std::string& out) {
  const double size = std::abs(value);
  if (size >= 1e11) return false;
  const auto count = static_cast<std::int64_t>(size * 1000 + 0.25);
  const std::int64_t part = count % 1000;
  if (static_cast<double>(count) / 1000 != size || part == 0) return false;
  if (value < 0) out += '-';
  AppendNumber(count / 1000, out);
  const std::array digits = {'.', static_cast<char>('0' + part / 100),
                             static_cast<char>('0' + part / 10 % 10),
                             static_cast<char>('0' + part % 10)};
  out.append(digits.data(), part % 10 != 0 ? 4 : part % 100 != 0 ? 3 : 2);
  return true;
}

void AppendFloat(double value, FieldType::Kind kind, std::string_view quote, std::string& out) {
  if (!std::isfinite(value)) {
    const char* name = value > 0 ? "Infinity" : "-Infinity";
    out.append(quote).append(std::isnan(value) ? "NaN" : name).append(quote);
    return;
  }
  if (kind == FieldType::kDouble && AppendThousandths(value, out)) return;
  const std::size_t start = out.size();
  if (kind == FieldType::kFloat && static_cast<float>(value) == value) {
    AppendNumber(static_cast<float>(value), out);
  } else {
    AppendNumber(value, out);
  }
  // Without the point, a reader would take the column for integers.
  if (std::trunc(value) == value && out.find('e', start) == std::string::npos) out += ".0";
}

// Closes a list whose items were each followed by a comma.
void Close(char bracket, std::string& out) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

void AppendMap(const Value::Map& map, const FieldType& type, std::string& out) {
  out += '{';
  std::string key_text;
  for (const auto& [key, value] : map) {
    key_text.clear();
    AppendText(key, type.children[0], key_text);
    AppendJsonString(
        type.children[0].kind == FieldType::kBytes ? absl::Base64Escape(key_text) : key_text, out);
    out += ':';
    AppendJson(value, type.children[1], out);
    out += ',';
  }
  Close('}', out);
}

class JsonLinesWriter final : public RowWriter {
 public:
  explicit JsonLinesWriter(storage::OutputStream& out) : out_(out) {}

  void Write(const Row& row) override {
    if (row.schema() != schema_) Learn(row.schema());
    line_.assign(row.size() == 0 ? "{" : "");
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      line_ += keys_[i];
      AppendJson(row[i], schema_[i].type, line_);
    }
    line_ += "}\n";
    out_.Write(line_);
  }
  void Finish() override {}

 private:
  void Learn(Schema schema) {
    schema_ = schema;
    keys_.clear();
    for (const Field& field : schema.fields()) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "{" : ",");
      AppendJsonString(field.name, key);
      key += ':';
    }
  }

  storage::OutputStream& out_;
  Schema schema_;
  std::vector<std::string> keys_;  // What comes before each value.
  std::string line_;
};

}  // namespace

[[gnu::flatten]] void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  // Only text that is not UTF-8 is gone through character by character.
  for (bool ascii = true, checked = false; !text.empty();) {
    const std::size_t plain = PlainPrefix(text, ascii);
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    if (!checked && (text[0] & 0x80) != 0) {
      checked = true;
      ascii = !IsUtf8(text);
    } else {
      text.remove_prefix(AppendSpecial(text, out));
    }
  }
  out += '"';
}

void AppendJson(const Row& row, std::string& out) {
  out += '{';
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Field& field = row.schema()[i];
    AppendJsonString(field.name, out);
    out += ':';
    AppendJson(row[i], field.type, out);
    out += ',';
  }
  Close('}', out);
}

void AppendJson(const Value& value, const FieldType& type, std::string& out) {
  if (value.is_null()) {
    out += "null";
  } else if (IsInteger(type.kind)) {
    AppendNumber(value.AsInt(), out);
  } else if (type.kind == FieldType::kString) {
    if (type.logical == kJsonLogical) {
      out += value.AsString();
    } else {
      AppendJsonString(value.AsString(), out);
    }
  } else if (IsFloating(type.kind)) {
    AppendFloat(value.AsDouble(), type.kind, "\"", out);
  } else if (type.kind == FieldType::kBool) {
    out += value.AsBool() ? "true" : "false";
  } else if (type.kind == FieldType::kBytes) {
    out.append("\"").append(absl::Base64Escape(value.AsString())).append("\"");
  } else if (type.kind == FieldType::kArray) {
    out += '[';
    for (const Value& item : value.AsList()) {
      AppendJson(item, type.children[0], out);
      out += ',';
    }
    Close(']', out);
  } else if (type.kind == FieldType::kMap) {
    AppendMap(value.AsMap(), type, out);
  } else {
    AppendJson(value.AsRow(), out);
  }
}

std::string ToJson(const Row& row) {
  std::string json;
  AppendJson(row, json);
  return json;
}

void AppendText(const Value& value, const FieldType& type, std::string& out) {
  if (value.is_null()) return;
  if (IsStringOrBytes(type.kind)) {
    out += value.AsString();
  } else if (IsFloating(type.kind)) {
    AppendFloat(value.AsDouble(), type.kind, "", out);
  } else {
    AppendJson(value, type, out);
  }
}

std::unique_ptr<RowWriter> MakeJsonLinesWriter(storage::OutputStream& out) {
  return std::make_unique<JsonLinesWriter>(out);
}

}  // namespace joist::formats
