#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/formats/json.h"
#include "joist/formats/json_decoder.h"
#include "joist/formats/json_sample.h"
#include "joist/formats/keyed_reader.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

static_assert(Input::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr std::size_t kRunBytes = 32 * kKiB;

using Targets = std::vector<ColumnIndex::Target>;

// Decodes the commonest values from their token alone. False leaves the value to DecodeJson.
[[gnu::always_inline]] inline bool DecodePlain(JsonValue& json, FieldType::Kind kind, Value& out) {
  if (kind == FieldType::kInt64) {
    return json.get_int64().get(out.Mutable<std::int64_t>()) == simdjson::SUCCESS;
  }
  if (kind == FieldType::kBool)
    return json.get_bool().get(out.Mutable<bool>()) == simdjson::SUCCESS;
  const std::string_view token = json.raw_json_token();
  if (kind == FieldType::kString) {
    if (token.size() < 2 || token.front() != '"' || token.back() != '"' || token.contains('\\')) {
      return false;
    }
    Overwrite(out.Mutable<std::string>(), {token.data() + 1, token.size() - 2});
    return json.get_raw_json_string().error() == simdjson::SUCCESS;
  }
  // Below this length, a number without a fraction is one that a double holds exactly.
  constexpr std::size_t kSureDigits = 16;
  return kind == FieldType::kDouble && (token.size() < kSureDigits || token.contains('.')) &&
         json.get_double().get(out.Mutable<double>()) == simdjson::SUCCESS;
}

class JsonLinesReader final : public KeyedReader {
 public:
  JsonLinesReader(const std::string& path, const ReadOptions& options, Selection selection)
      : KeyedReader(std::move(selection), options),
        lines_(OpenTableLines(path, options, options.range)),
        lossy_(options.other_fields == OtherFields::kSkipAll) {
#ifdef SIMDJSON_THREADS_ENABLED
    run_parser_.threaded = false;
#endif
  }

  ReadStatus Next(Row& row) override {
    if (run_.empty() && lines_.next_offset() >= run_end_) BeginRun();
    if (!run_.empty()) {
      if (NextInRun(row)) return ReadStatus::kRecord;
      run_ = {};
    }
    return NextAlone(row);
  }

  std::int64_t line() const override { return lines_.line(); }

 private:
  // The key at one position of the record before, which the next record most likely repeats.
  struct Guess {
    std::string key;  // As written.
    Targets targets;
  };

  // Indexing many lines in one go is much faster than one by one, but it cannot recover from a
  // fault, nor see where lines end. So from the first doubt on, a run's lines are read alone.
  void BeginRun() {
    run_ = lines_.Peek(kRunBytes);
    run_begin_ = run_.data();
    run_end_ = lines_.next_offset() + run_.size();
    if (run_.empty()) return;
    if (run_parser_.iterate_many(run_.data(), run_.size(), kRunBytes).get(documents_) ==
        simdjson::SUCCESS) {
      document_ = documents_.begin();
    } else {
      run_ = {};
    }
  }

  // False leaves the line unread. The line holds just this object if the next begins after it.
  bool NextInRun(Row& row) {
    const std::size_t size = run_.find('\n') + 1;
    try {
      simdjson::ondemand::document_reference document = *document_;
      if (run_.front() != '{' || Decode(document.get_object(), row) != ReadStatus::kRecord) {
        return false;
      }
    } catch (const std::exception&) {
      return false;
    }
    run_.remove_prefix(size);
    ++document_;
    if (run_.empty() || document_.error() != simdjson::SUCCESS ||
        run_begin_ + document_.current_index() != run_.data()) {
      return false;
    }
    lines_.Skip(size);
    return true;
  }

  ReadStatus NextAlone(Row& row) {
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

  // No call takes the address of an iterator here, so they stay in registers. Copying them
  // through memory would double the time.
  [[gnu::always_inline]] ReadStatus Decode(simdjson::ondemand::object object, Row& row) {
    BeginRow(row);
    std::size_t position = 0;
    for (simdjson::ondemand::field member : object) {
      const std::string_view key = member.escaped_key();
      const bool guessed = position < guesses_.size() && guesses_[position].key == key;
      const Targets& targets = guessed ? guesses_[position].targets : Learn(key, position);
      ++position;
      JsonValue json = member.value();
      if (targets.size() == 1) [[likely]] {
        if (!Claim(targets[0])) continue;
        column_ = targets[0].column;
        const FieldType& type = fields_[column_].type;
        if (!DecodePlain(json, type.kind, row[column_])) {
          DecodeJson(json, type, lossy_, row[column_]);
        }
      } else if (!targets.empty()) {
        DecodeShared(json, targets, row);
      } else if (rejects_others_) {
        return Rejected(UnknownField(key));
      }
    }
    return EndRow(row);
  }

  [[gnu::noinline]] void DecodeShared(JsonValue json, const Targets& targets, Row& row) {
    const std::string_view text = json.raw_json();
    for (const ColumnIndex::Target& target : targets) {
      column_ = target.column;
      if (Claim(target)) DecodeJsonText(text, fields_[column_].type, lossy_, row[column_]);
    }
  }

  [[gnu::noinline]] const Targets& Learn(std::string_view key, std::size_t position) {
    Value unescaped;
    if (key.contains('\\')) DecodeJsonText(Formatted("\"{}\"", key), Text(), false, unescaped);
    const Targets& targets = index_.Find(unescaped.is_null() ? key : unescaped.AsString());
    Guess& guess = position < guesses_.size() ? guesses_[position] : guesses_.emplace_back();
    guess.key = key;
    return guess.targets = targets;
  }

  LineReader lines_;
  bool lossy_;
  simdjson::ondemand::parser parser_;
  simdjson::ondemand::parser run_parser_;
  simdjson::ondemand::document_stream documents_;
  simdjson::ondemand::document_stream::iterator document_;
  std::string_view run_;  // The lines of the run that are not yet read.
  const char* run_begin_ = nullptr;
  std::uint64_t run_end_ = 0;  // As an offset in the file.
  std::vector<Guess> guesses_;
  std::size_t column_ = 0;  // The one being decoded.
};

}  // namespace

std::unique_ptr<RowReader> OpenJsonLines(const std::string& path, const ReadOptions& options) {
  return std::make_unique<JsonLinesReader>(path, options, SampleJsonLines(path, options));
}

}  // namespace joist::formats
