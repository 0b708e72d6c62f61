#include <utility>
#include <vector>

#include "joist/formats/json.h"
#include "joist/formats/json_decoder.h"
#include "joist/formats/json_sample.h"
#include "joist/formats/keyed_reader.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

static_assert(Input::kPadding >= simdjson::SIMDJSON_PADDING);

using Targets = std::vector<ColumnIndex::Target>;

// Decodes the commonest values in place. False leaves the value unread, for DecodeJson.
simdjson_really_inline bool DecodePlain(JsonValue& json, FieldType::Kind kind, Value& out) {
  if (kind == FieldType::kString) {
    const std::string_view token = json.raw_json_token();
    if (token.size() < 2 || token.front() != '"' || token.back() != '"' || token.contains('\\')) {
      return false;
    }
    Overwrite(out.Mutable<std::string>(), token.substr(1, token.size() - 2));
    return json.get_raw_json_string().error() == simdjson::SUCCESS;
  }
  if (kind == FieldType::kInt64) {
    return json.get_int64().get(out.Mutable<std::int64_t>()) == simdjson::SUCCESS;
  }
  if (kind != FieldType::kDouble) return false;
  // Below this length, a number without a fraction is one that a double holds exactly.
  constexpr std::size_t kSureDigits = 16;
  const std::string_view token = json.raw_json_token();
  return (token.size() < kSureDigits || token.contains('.')) &&
         json.get_double().get(out.Mutable<double>()) == simdjson::SUCCESS;
}

class JsonLinesReader final : public KeyedReader {
 public:
  JsonLinesReader(const std::string& path, const ReadOptions& options, Selection selection)
      : KeyedReader(std::move(selection), options),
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
      simdjson::ondemand::document document =
          parser_.iterate(line.data(), line.size(), line.size() + Input::kPadding);
      const ReadStatus status = Decode(document.get_object(), row);
      if (status == ReadStatus::kRecord && !document.at_end()) {
        return Rejected(JsonRejection(simdjson::TRAILING_CONTENT, line));
      }
      return status;
    } catch (const simdjson::simdjson_error& error) {
      return Rejected(JsonRejection(error.error(), line));
    } catch (const JsonMisfit& misfit) {
      return Rejected(RejectValue(misfit.shown, fields_[column_]).error());
    }
  }

  std::int64_t line() const override { return lines_.line(); }

 private:
  // The key at one position of the record before, which the next record most likely repeats.
  struct Guess {
    std::string key;  // As written.
    Targets targets;
  };

  ReadStatus Decode(simdjson::ondemand::object object, Row& row) {
    BeginRow(row);
    std::size_t position = 0;
    for (simdjson::ondemand::field member : object) {
      const Targets& targets = TargetsOf(member, position++);
      if (targets.size() == 1) [[likely]] {
        if (!Claim(targets[0])) continue;
        column_ = targets[0].column;
        const FieldType& type = fields_[column_].type;
        if (DecodePlain(member.value(), type.kind, row[column_])) continue;
        DecodeJson(member.value(), type, lossy_, row[column_]);
      } else if (!targets.empty()) {
        DecodeShared(member.value().raw_json(), targets, row);
      } else if (rejects_others_) {
        return Rejected(UnknownField(guesses_[position - 1].key));
      }
    }
    return EndRow(row);
  }

  void DecodeShared(std::string_view json, const Targets& targets, Row& row) {
    for (const ColumnIndex::Target& target : targets) {
      column_ = target.column;
      if (Claim(target)) DecodeJsonText(json, fields_[column_].type, lossy_, row[column_]);
    }
  }

  const Targets& TargetsOf(simdjson::ondemand::field& member, std::size_t position) {
    if (position < guesses_.size()) [[likely]] {
      const Guess& guess = guesses_[position];
      if (member.escaped_key() == guess.key) return guess.targets;
    } else {
      guesses_.emplace_back();
    }
    std::string written(member.escaped_key());
    Targets targets = index_.Find(member.unescaped_key());
    guesses_[position] = {std::move(written), std::move(targets)};
    return guesses_[position].targets;
  }

  LineReader lines_;
  bool lossy_;
  simdjson::ondemand::parser parser_;
  std::vector<Guess> guesses_;
  std::size_t column_ = 0;  // The one being decoded.
};

}  // namespace

std::unique_ptr<RowReader> OpenJsonLines(const std::string& path, const ReadOptions& options) {
  return std::make_unique<JsonLinesReader>(path, options, SampleJsonLines(path, options));
}

}  // namespace joist::formats
