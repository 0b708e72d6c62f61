#include "joist/formats/columns.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/convert.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

std::span<const std::string> NamesOf(const Column& column) {
  return column.names.empty() ? std::span(&column.name, 1) : std::span(column.names);
}

[[noreturn]] void ThrowMissing(const Column& column, std::span<const Field> fields,
                               const std::string& path) {
  constexpr std::size_t kListed = 50;
  std::string wanted;
  for (const std::string& name : NamesOf(column)) {
    wanted += Formatted("{}\"{}\"", wanted.empty() ? "" : " or ", name);
  }
  std::string present;
  for (const Field& field : fields.first(std::min(fields.size(), kListed))) {
    present += Formatted("{}{:?}", present.empty() ? "" : ", ", Excerpt(field.name));
  }
  if (fields.size() > kListed) present += Formatted(" and {} more", fields.size() - kListed);
  throw UsageError(Formatted("{} has no column {}", path, wanted),
                   {.cause = "its columns are " + present});
}

// Finds the field that RankOf likes best, without trying each: a file may have very many.
class FieldFinder {
 public:
  explicit FieldFinder(std::span<const Field> fields) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      exact_.emplace(fields[i].name, i);
      folded_.emplace(FoldName(fields[i].name), i);
    }
  }

  std::optional<std::size_t> Best(const Column& column) const {
    for (const std::string& name : NamesOf(column)) {
      if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
      if (const auto found = folded_.find(FoldName(name)); found != folded_.end())
        return found->second;
    }
    return std::nullopt;
  }

 private:
  std::map<std::string, std::size_t> exact_;
  std::map<std::string, std::size_t> folded_;
};

void RefuseOtherFields(std::span<const Field> fields, const Selection& selection,
                       const std::string& path) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (std::ranges::contains(selection.sources, i)) continue;
    throw UsageError(
        Formatted("{} has a column \"{}\" that the rows have no place for", path, fields[i].name),
        {.cause = "they have the fields " + selection.schema.ToString(),
         .help = "name the columns to read"});
  }
}

// Whether a value of one type is one of the other too, as long as it holds no null.
bool DiffersOnlyInNulls(const FieldType& from, const FieldType& to) {
  return from.kind == to.kind && from.logical == to.logical && from.schema == to.schema &&
         std::ranges::equal(from.children, to.children, DiffersOnlyInNulls);
}

bool HoldsNoNull(const Value& value, const FieldType& type) {
  if (type.kind != FieldType::kArray || value.is_null()) {
    return !value.is_null() && type.kind != FieldType::kMap;
  }
  return std::ranges::all_of(
      value.AsList(), [&](const Value& item) { return HoldsNoNull(item, type.children[0]); });
}

// A Value holds a float as a double, so converting leaves digits that a writer would round away.
bool NeedsRounding(const Value& value, const FieldType& type) {
  if (value.is_null()) return false;
  if (type.kind == FieldType::kFloat) {
    return !std::isnan(value.AsDouble()) &&
           static_cast<float>(value.AsDouble()) != value.AsDouble();
  }
  if (type.kind == FieldType::kArray) {
    return std::ranges::any_of(
        value.AsList(), [&](const Value& item) { return NeedsRounding(item, type.children[0]); });
  }
  if (type.kind == FieldType::kMap) {
    return std::ranges::any_of(value.AsMap(), [&](const auto& entry) {
      return NeedsRounding(entry.first, type.children[0]) ||
             NeedsRounding(entry.second, type.children[1]);
    });
  }
  for (std::size_t i = 0; type.kind == FieldType::kRow && i < type.schema.size(); ++i) {
    if (NeedsRounding(value.AsRow()[i], type.schema[i].type)) return true;
  }
  return false;
}

// Whether converting would turn some part of a value into text, or text into something else.
bool CrossesText(const Value& value, const FieldType& from, const FieldType& to) {
  if (value.is_null()) return false;
  if (IsStringOrBytes(from.kind) != IsStringOrBytes(to.kind)) return true;
  if (from.kind != to.kind) return false;
  const auto child = [&](const Value& part, std::size_t index) {
    return CrossesText(part, from.children[index], to.children[index]);
  };
  if (from.kind == FieldType::kArray) {
    return std::ranges::any_of(value.AsList(), [&](const Value& item) { return child(item, 0); });
  }
  if (from.kind == FieldType::kMap) {
    return std::ranges::any_of(value.AsMap(), [&](const auto& entry) {
      return child(entry.first, 0) || child(entry.second, 1);
    });
  }
  for (std::size_t i = 0; from.kind == FieldType::kRow && i < from.schema.size(); ++i) {
    const auto index = to.schema.Find(from.schema[i].name);
    if (index && CrossesText(value.AsRow()[i], from.schema[i].type, to.schema[*index].type))
      return true;
  }
  return false;
}

class ProjectingReader final : public RowReader {
 public:
  ProjectingReader(std::unique_ptr<RowReader> reader, const Selection& selection, bool lossy)
      : reader_(std::move(reader)), lossy_(lossy) {
    SetSchema(selection.schema, selection.found);
    for (std::size_t i = 0; i < selection.sources.size(); ++i) {
      const auto source = selection.sources[i];
      steps_.push_back(
          {.source = source,
           .shared = std::ranges::count(selection.sources, source) > 1,
           .converts = source && reader_->schema()[*source].type != schema()[i].type,
           .alike = source && DiffersOnlyInNulls(reader_->schema()[*source].type, schema()[i].type),
           .inherited = selection.columns[i].inherited});
    }
    in_place_ = steps_.size() == reader_->schema().size();
    for (std::size_t i = 0; i < steps_.size(); ++i) in_place_ = in_place_ && steps_[i].source == i;
  }

  ReadStatus Next(Row& row) override {
    const ReadStatus status = reader_->Next(in_place_ ? row : whole_);
    if (status == ReadStatus::kRejected) return Rejected(reader_->rejection());
    if (status == ReadStatus::kEnd) return status;
    row.Reuse(schema());
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (in_place_ && Fits(steps_[i], schema()[i], row[i])) continue;
      if (auto taken = Take(steps_[i], schema()[i], row[i]); !taken) return Rejected(taken.error());
    }
    return status;
  }

  bool UseColumns(const FieldMask& fields) override {
    FieldMask sources(reader_->schema().size());
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (!steps_[i].source || steps_[i].converts) return false;
      if (fields[i]) sources[*steps_[i].source] = true;
    }
    return reader_->UseColumns(sources);
  }

  ReadStatus NextColumns(ColumnBatch& batch) override {
    const ReadStatus status = reader_->NextColumns(batch);
    if (status == ReadStatus::kRejected) return Rejected(reader_->rejection());
    if (status == ReadStatus::kEnd) return status;
    columns_.clear();
    for (const Step& step : steps_) columns_.push_back(batch.columns[*step.source]);
    batch.columns = columns_;
    return status;
  }

  std::int64_t line() const override { return reader_->line(); }

 private:
  struct Step {
    std::optional<std::size_t> source;
    bool shared = false;
    bool converts = false;
    bool alike = false;
    bool inherited = false;
  };

  static bool Fits(const Step& step, const Field& field, const Value& value) {
    return !step.converts || (step.alike && HoldsNoNull(value, field.type));
  }

  OrRejection<void> Take(const Step& step, const Field& field, Value& value) {
    if (!step.source) return SetAbsent(field, value);
    if (step.shared) {
      value = whole_[*step.source];
    } else if (!in_place_) {
      std::swap(value, whole_[*step.source]);
    }
    if (Fits(step, field, value)) return {};
    const FieldType& from = reader_->schema()[*step.source].type;
    // pandas writes a gap in a column of any type as NaN.
    const bool is_gap = !value.is_null() && IsFloating(from.kind) && std::isnan(value.AsDouble());
    if (step.inherited && !is_gap && CrossesText(value, from, field.type)) {
      return Reject(kWrongType,
                    Formatted("\"{}\" is {} here, but {} in the first file; read them apart",
                              field.name, from.ToString(), field.type.ToString()));
    }
    auto converted = Convert(value, from, field, lossy_);
    // A struct asks for its floats. Otherwise they are only what the first file happened to have.
    if (converted && !lossy_ && NeedsRounding(value, field.type)) {
      return RejectValue("a number of more than 32 bits", field);
    }
    return converted;
  }

  std::unique_ptr<RowReader> reader_;
  bool lossy_;
  std::vector<Step> steps_;
  bool in_place_ = false;  // Whether only types and names differ.
  Row whole_;
  std::vector<const Datum*> columns_;
};

}  // namespace

std::vector<Column> ColumnsOf(Schema schema) {
  std::vector<Column> columns;
  for (const Field& field : schema.fields()) {
    columns.push_back({.name = field.name, .required = !field.type.nullable, .type = field.type});
  }
  return columns;
}

std::string FoldName(std::string_view name) {
  name = Trim(WithoutByteOrderMark(name));
  std::string folded;
  icu::StringByteSink sink(&folded);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8Fold(0, name, sink, nullptr, status);
  return folded;
}

std::optional<int> RankOf(std::string_view name, const Column& column) {
  const std::string folded = FoldName(name);
  int rank = 0;
  for (const std::string& alternative : NamesOf(column)) {
    if (name == alternative) return rank;
    if (folded == FoldName(alternative)) return rank + 1;
    rank += 2;
  }
  return std::nullopt;
}

Selection Select(std::span<const Field> fields, const ReadOptions& options,
                 const std::string& path) {
  Selection selection{.columns = options.columns};
  const FieldFinder finder(options.columns.empty() ? fields.first(0) : fields);
  for (Column& column : selection.columns) {
    const std::optional<std::size_t> source = finder.Best(column);
    if (!source && column.required && !fields.empty()) ThrowMissing(column, fields, path);
    if (!column.type) column.type = source ? fields[*source].type : Text();
    selection.sources.push_back(source);
  }
  for (std::size_t i = 0; options.columns.empty() && i < fields.size(); ++i) {
    selection.columns.push_back({.name = fields[i].name, .type = fields[i].type});
    selection.sources.emplace_back(i);
  }
  std::vector<Field> selected;
  for (std::size_t i = 0; i < selection.columns.size(); ++i) {
    selected.push_back({selection.columns[i].name, *selection.columns[i].type});
    selection.found.push_back(selection.sources[i].has_value());
  }
  selection.schema = Schema(std::move(selected));
  if (options.other_fields == OtherFields::kReject) RefuseOtherFields(fields, selection, path);
  return selection;
}

ColumnIndex::ColumnIndex(std::vector<Column> columns, bool exact)
    : columns_(std::move(columns)), exact_(exact) {}

const std::vector<ColumnIndex::Target>& ColumnIndex::Find(std::string_view key) {
  constexpr std::size_t kSpareKeys = 1000;
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  if (known_.size() > columns_.size() + kSpareKeys) known_.clear();
  std::vector<Target> targets;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (exact_ && key != columns_[i].name) continue;
    if (const auto rank = RankOf(key, columns_[i])) targets.push_back({i, *rank});
  }
  return known_[std::string(key)] = std::move(targets);
}

Rejection UnknownField(std::string_view name) {
  return Reject(kWrongType,
                Formatted("the field {:?} is not in the first records, which gave the schema",
                          Excerpt(name)))
      .error();
}

OrRejection<void> SetAbsent(const Field& field, Value& value) {
  if (!field.type.nullable) return Reject(kWrongType, Formatted("\"{}\" is missing", field.name));
  value.Mutable<std::monostate>();
  return {};
}

std::unique_ptr<RowReader> Project(std::unique_ptr<RowReader> reader, const ReadOptions& options,
                                   const std::string& path) {
  const Selection selection = Select(reader->schema().fields(), options, path);
  bool unchanged = selection.schema == reader->schema();
  for (std::size_t i = 0; i < selection.sources.size(); ++i) {
    unchanged = unchanged && selection.sources[i] == i;
  }
  if (unchanged) return reader;
  return std::make_unique<ProjectingReader>(std::move(reader), selection,
                                            options.other_fields == OtherFields::kSkipAll);
}

}  // namespace joist::formats
