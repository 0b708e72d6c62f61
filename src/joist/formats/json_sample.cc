#include "joist/formats/json_sample.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/json_decoder.h"
#include "joist/formats/text_file.h"

namespace joist::formats {
namespace {

constexpr std::uint64_t kLeastBytes = 256 * kKiB;
constexpr std::uint64_t kSampleBytes = 16 * kMiB;
constexpr std::size_t kMaxColumns = 10'000;
// An object with more keys than this is a dictionary, not a record, and is kept as JSON text.
constexpr std::size_t kMaxNestedFields = 200;

// All that was seen at one place in the records.
class Shape {
 public:
  void Add(JsonValue json, int depth) {
    const std::string_view token = Trim(json.raw_json_token());
    if (depth >= kMaxNesting) {
      kinds_ |= kText;
    } else if (token.starts_with('"')) {
      kinds_ |= IsNonFinite(token.substr(1, token.size() - 2)) ? kNonFinite : kText;
    } else if (token == "{") {
      kinds_ |= kObject;
      for (simdjson::ondemand::field member : json.get_object()) {
        Shape* shape = Member(member.unescaped_key(), kMaxNestedFields);
        if (shape != nullptr) shape->Add(member.value(), depth + 1);
      }
    } else if (token == "[") {
      kinds_ |= kArray;
      element_.resize(1);
      for (JsonValue item : json.get_array()) element_[0].Add(item, depth + 1);
    } else {
      AddLiteral(token);
    }
  }

  // Null once there are `limit` others.
  Shape* Member(std::string_view name, std::size_t limit) {
    if (const auto known = positions_.find(name); known != positions_.end()) {
      return &members_[known->second];
    }
    if (members_.size() == limit) {
      kinds_ |= kText;
      return nullptr;
    }
    positions_.emplace(name, members_.size());
    return &members_.emplace_back();
  }

  std::vector<Field> Fields() const {
    std::vector<Field> fields(members_.size());
    for (const auto& [name, position] : positions_) {
      fields[position] = {name, members_[position].Type()};
    }
    return fields;
  }

  // The type that holds all of it unchanged. Text holds anything.
  FieldType Type() const {
    FieldType type;
    if (kinds_ == kBool) type.kind = FieldType::kBool;
    if (Only(kInteger | kLongInteger)) type.kind = FieldType::kInt64;
    if (Only(kInteger | kReal | kNonFinite) && (kinds_ & kReal) != 0)
      type.kind = FieldType::kDouble;
    if (kinds_ == kArray) type = FieldType::ArrayOf(element_[0].Type());
    if (kinds_ == kObject && !members_.empty()) type = FieldType::RowOf(Schema(Fields()));
    return type.Nullable();
  }

 private:
  enum Kind : unsigned {
    kBool = 1,
    kInteger = 2,
    kLongInteger = 4,  // One that no double holds.
    kReal = 8,
    kText = 16,
    kArray = 32,
    kObject = 64,
    kNonFinite = 128  // "NaN" or an infinity in quotes, as the writer spells them.
  };

  bool Only(unsigned kinds) const { return kinds_ != 0 && (kinds_ & ~kinds) == 0; }

  void AddLiteral(std::string_view token) {
    if (token == "true" || token == "false") {
      kinds_ |= kBool;
    } else if (const auto integer = ParseNumber<std::int64_t>(token)) {
      kinds_ |= ExactInteger(static_cast<double>(*integer)) ? kInteger : kLongInteger;
    } else if (token.find_first_not_of("-0123456789") == std::string_view::npos) {
      kinds_ |= kText;
    } else if (token != "NaN" && ParseDouble(token)) {
      kinds_ |= kReal;
    }
  }

  unsigned kinds_ = 0;
  std::vector<Shape> element_;
  std::vector<Shape> members_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

class Sampler {
 public:
  explicit Sampler(const ReadOptions& options)
      : options_(options),
        index_(options.columns, /*exact=*/false),
        shapes_(options.columns.size()),
        seen_(options.columns.size()) {}

  // Throws simdjson_error.
  void Add(std::string_view line) {
    simdjson::ondemand::document document =
        parser_.iterate(line.data(), line.size(), line.size() + Input::kPadding);
    ranks_.clear();
    for (simdjson::ondemand::field member : document.get_object()) {
      const std::string_view name = member.unescaped_key();
      Shape* shape = record_.Member(name, kMaxColumns);
      too_wide_ = too_wide_ || (shape == nullptr && options_.columns.empty());
      if (!options_.columns.empty()) shape = Note(name);
      if (shape != nullptr) shape->Add(member.value(), 1);
    }
    NoteRivals();
  }

  // Whether more records could tell nothing that is needed.
  bool Satisfied() const {
    if (options_.columns.empty()) return false;
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      const Column& column = options_.columns[i];
      if (!column.type || (column.required && !seen_[i].present)) return false;
    }
    return true;
  }

  Selection Finish(const std::string& path) const {
    if (too_wide_) {
      throw UsageError(Formatted("{} has more than {}", path, CountOf(kMaxColumns, "column")),
                       {.help = "name the columns to read"});
    }
    Selection selection = Select(record_.Fields(), options_, path);
    if (options_.columns.empty()) return selection;
    std::vector<Field> fields;
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      Column& column = selection.columns[i];
      if (!options_.columns[i].type) column.type = shapes_[i].Type();
      if (seen_[i].rival < column.names.size()) column.names.resize(seen_[i].rival);
      fields.push_back({column.name, *column.type});
    }
    selection.schema = Schema(std::move(fields));
    return selection;
  }

 private:
  struct Seen {
    bool present = false;
    // The first alternative name that a record has beside a better one. It means something else,
    // as "url" does beside "image_url", and must not stand in where the better one is absent.
    std::size_t rival = kMaxColumns;
  };

  // Records a key, and gives the shape to which its value adds, if any.
  Shape* Note(std::string_view name) {
    Shape* shape = nullptr;
    for (const ColumnIndex::Target& target : index_.Find(name)) {
      seen_[target.column].present = true;
      ranks_.emplace_back(target.column, target.rank / 2);
      if (!options_.columns[target.column].type) shape = &shapes_[target.column];
    }
    return shape;
  }

  void NoteRivals() {
    std::ranges::sort(ranks_);
    for (std::size_t i = 1; i < ranks_.size(); ++i) {
      const auto [column, alternative] = ranks_[i];
      if (ranks_[i - 1].first != column || ranks_[i - 1].second == alternative) continue;
      seen_[column].rival = std::min(seen_[column].rival, alternative);
    }
  }

  const ReadOptions& options_;
  ColumnIndex index_;
  simdjson::ondemand::parser parser_;
  Shape record_;
  bool too_wide_ = false;
  std::vector<Shape> shapes_;
  std::vector<Seen> seen_;
  std::vector<std::pair<std::size_t, std::size_t>> ranks_;  // Column and alternative.
};

void RefuseOtherJson(const std::string& path, const ReadOptions& options) {
  Input input = OpenAsUtf8(path, options.encoding);
  input.Ensure(kKiB);
  const std::string_view head = Trim(WithoutByteOrderMark(input.window().substr(0, kKiB)));
  const std::string_view rest = Trim(head.substr(head.empty() ? 0 : 1));
  if (head.starts_with('[') && (rest.starts_with('{') || rest == "]")) {
    throw UsageError(Formatted("{} is one JSON array, not JSON Lines", path),
                     {.help = "write one object a line, as `jq -c '.[]' FILE` does"});
  }
  if (Trim(head.substr(0, head.find('\n'))) == "{" && rest.starts_with('"')) {
    throw UsageError(Formatted("{} is indented JSON, not JSON Lines", path),
                     {.help = "write one object a line, as `jq -c . FILE` does"});
  }
}

}  // namespace

Selection SampleJsonLines(const std::string& path, const ReadOptions& options) {
  LineReader lines = OpenTableLines(path, options, {});
  RefuseOtherJson(path, options);
  Sampler sampler(options);
  std::string_view line;
  while (lines.next_offset() < (sampler.Satisfied() ? kLeastBytes : kSampleBytes)) {
    const ReadStatus status = lines.Next(line);
    if (status == ReadStatus::kEnd) break;
    if (status == ReadStatus::kRejected || Trim(line).empty()) continue;
    try {
      sampler.Add(WithoutByteOrderMark(line));
    } catch (const simdjson::simdjson_error&) {
      // Ignored: the reader rejects this line when it comes to it.
    }
  }
  return sampler.Finish(path);
}

}  // namespace joist::formats
