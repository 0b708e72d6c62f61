#include <utility>
#include <vector>

#include "joist/formats/json.h"
#include "joist/formats/json_decoder.h"
#include "joist/formats/json_sample.h"
#include "joist/formats/json_template.h"
#include "joist/formats/keyed_reader.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

static_assert(Input::kPadding >= simdjson::SIMDJSON_PADDING);

// Decodes a token that has no escape. False for a string that needs DecodeJson.
bool DecodeToken(std::string_view token, const FieldType& type, Value& out) {
  if (token.front() == '"') {
    Overwrite(out.Mutable<std::string>(), {token.data() + 1, token.size() - 2});
    return type.kind == FieldType::kString;
  }
  if (type.kind == FieldType::kInt64) {
    if (const auto integer = ParseNumber<std::int64_t>(token)) {
      out.Mutable<std::int64_t>() = *integer;
      return true;
    }
  } else if (type.kind == FieldType::kBool && (token == "true" || token == "false")) {
    out.Mutable<bool>() = token.front() == 't';
    return true;
  }
  DecodeJsonLiteral(token, type, out);
  return true;
}

class JsonLinesReader final : public KeyedReader {
 public:
  JsonLinesReader(const std::string& path, const ReadOptions& options)
      : KeyedReader(SampleJsonLines(path, options), options),
        lines_(OpenTableLines(path, options, options.range)),
        lossy_(options.other_fields == OtherFields::kSkipAll) {}

  ReadStatus Next(Row& row) override {
    std::string_view line;
    do {
      const ReadStatus status = lines_.Next(line);
      if (status == ReadStatus::kRejected) return Rejected(lines_.rejection());
      if (status == ReadStatus::kEnd) return status;
      // Joining files leaves their byte-order marks in the middle.
      if (!line.starts_with('{')) line = Trim(WithoutByteOrderMark(line));
    } while (line.empty());

    try {
      return MatchesLineBefore(line, row) ? EndRow(row) : Parse(line, row);
    } catch (const simdjson::simdjson_error& error) {
      return Rejected(JsonRejection(error.error(), line));
    } catch (const JsonMisfit& misfit) {
      return Rejected(RejectValue(misfit.shown, fields_[column_]).error());
    }
  }

  std::int64_t line() const override { return lines_.line(); }

 private:
  using Targets = std::vector<ColumnIndex::Target>;

  // A key of the line that was last parsed.
  struct Key {
    std::string name;
    Targets targets;
  };

  [[gnu::flatten]] bool MatchesLineBefore(std::string_view line, Row& row) {
    BeginRow(row);
    return template_.Match(line, [&](std::size_t position, std::string_view token) {
      for (const ColumnIndex::Target& target : keys_[position].targets) {
        column_ = target.column;
        if (Claim(target) && !DecodeToken(token, fields_[column_].type, row[column_])) return false;
      }
      return true;
    });
  }

  ReadStatus Parse(std::string_view line, Row& row) {
    template_.Forget();
    tokens_.clear();
    BeginRow(row);
    simdjson::ondemand::document document =
        parser_.iterate(line.data(), line.size(), line.size() + Input::kPadding);
    for (simdjson::ondemand::field member : document.get_object()) {
      const std::string_view key = member.unescaped_key();
      const Targets& targets = TargetsOf(key, tokens_.size());
      if (targets.empty() && rejects_others_) return Rejected(UnknownField(key));
      tokens_.push_back(Trim(member.value().raw_json_token()));
      Decode(member.value(), targets, row);
    }
    if (!document.at_end()) return Rejected(JsonRejection(simdjson::TRAILING_CONTENT, line));
    template_.Learn(line, tokens_);
    return EndRow(row);
  }

  void Decode(JsonValue json, const Targets& targets, Row& row) {
    // A value can be parsed only once, so for several columns its text is taken.
    const std::string_view text = targets.size() > 1 ? json.raw_json().value() : "";
    for (const ColumnIndex::Target& target : targets) {
      if (!Claim(target)) continue;
      column_ = target.column;
      if (text.empty()) {
        DecodeJson(json, fields_[column_].type, lossy_, row[column_]);
      } else {
        DecodeJsonText(text, fields_[column_].type, lossy_, row[column_]);
      }
    }
  }

  const Targets& TargetsOf(std::string_view name, std::size_t position) {
    if (position < keys_.size() && keys_[position].name == name) return keys_[position].targets;
    Key& key = position < keys_.size() ? keys_[position] : keys_.emplace_back();
    key.name = name;
    return key.targets = index_.Find(name);
  }

  LineReader lines_;
  bool lossy_;
  simdjson::ondemand::parser parser_;
  JsonTemplate template_;
  std::vector<Key> keys_;
  std::vector<std::string_view> tokens_;
  std::size_t column_ = 0;  // The one being decoded.
};

}  // namespace

std::unique_ptr<RowReader> OpenJsonLines(const std::string& path, const ReadOptions& options) {
  return std::make_unique<JsonLinesReader>(path, options);
}

}  // namespace joist::formats
