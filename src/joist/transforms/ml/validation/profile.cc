#include "joist/transforms/ml/validation/profile.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/page.h"
#include "joist/formats/convert.h"
#include "joist/image/image.h"
#include "joist/transforms/ml/values.h"

namespace joist::ml {
namespace {

constexpr std::size_t kTopValues = 50;
constexpr std::size_t kLongestSample = 120;
constexpr int kBins = 20;

void AddColumns(Schema schema, const Column& outer, std::vector<Column>& columns) {
  for (std::size_t i = 0; i < schema.size(); ++i) {
    Column column{outer.name + schema[i].name, outer.path, schema[i].type};
    column.path.push_back(i);
    if (column.type.kind == FieldType::kRow) {
      column.name += '.';
      AddColumns(column.type.schema, column, columns);
    } else {
      columns.push_back(std::move(column));
    }
  }
}

std::string TypeName(const FieldType& type) {
  if (type.kind == FieldType::kArray) return "list of " + TypeName(type.children[0]);
  if (formats::IsInteger(type.kind)) return "integer";
  if (formats::IsFloating(type.kind)) return "number";
  if (type.kind == FieldType::kString) return "text";
  return type.kind == FieldType::kRow   ? "row"
         : type.kind == FieldType::kMap ? "map"
                                        : FieldType{type.kind}.ToString();
}

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// One byte more than is shown, so that a cut can be told.
std::string_view SampleOf(std::string_view text) { return text.substr(0, kLongestSample + 1); }

// A number is counted by its bits, and turned into text only if it is shown.
std::int64_t BitsOf(const Value& number, FieldType::Kind kind) {
  if (formats::IsInteger(kind)) return number.AsInt();
  return std::bit_cast<std::int64_t>(NumberOf(number) + 0.0);  // Makes -0 into 0.
}

std::string ShowNumber(std::int64_t bits, FieldType::Kind kind) {
  if (formats::IsInteger(kind)) return std::to_string(bits);
  if (kind == FieldType::kBool) return bits == 0 ? "false" : "true";
  const auto x = std::bit_cast<double>(bits);
  return kind == FieldType::kFloat ? Formatted("{}", static_cast<float>(x)) : Formatted("{}", x);
}

void MergeNumbers(const NumberSketch& from, NumberSketch& into) {
  into.moments.Merge(from.moments);
  into.quantiles.Merge(from.quantiles);
}

// Whole numbers in a short range get a bin each.
std::vector<double> EdgesOf(const Moments& moments, bool whole) {
  std::vector<double> edges;
  if (whole && moments.max - moments.min < 2 * kBins && std::abs(moments.max) < 1e15) {
    const int bins = static_cast<int>(moments.max - moments.min) + 1;
    for (int i = 0; i <= bins; ++i) edges.push_back(moments.min + i - 0.5);
    return edges;
  }
  const int bins = moments.min == moments.max ? 1 : kBins;
  for (int i = 0; i <= bins; ++i)
    edges.push_back(std::lerp(moments.min, moments.max, 1.0 * i / bins));
  return edges;
}

std::optional<NumberStatistics> Summarize(const NumberSketch& sketch, bool whole) {
  const Moments& moments = sketch.moments;
  if (moments.count == 0) return std::nullopt;
  NumberStatistics statistics{.count = moments.count,
                              .min = moments.min,
                              .max = moments.max,
                              .mean = moments.mean,
                              .stddev = std::sqrt(moments.variance()),
                              .edges = EdgesOf(moments, whole)};
  const Ranks ranks(sketch.quantiles);
  statistics.percentiles.push_back(moments.min);
  for (int percent = 1; percent < 100; ++percent) {
    statistics.percentiles.push_back(ranks.Quantile(percent / 100.0));
  }
  statistics.percentiles.push_back(moments.max);
  std::int64_t before = 0;
  for (std::size_t i = 1; i < statistics.edges.size(); ++i) {
    const std::int64_t below =
        i + 1 == statistics.edges.size() ? ranks.count() : ranks.CountBelow(statistics.edges[i]);
    statistics.histogram.push_back(below - std::exchange(before, below));
  }
  return statistics;
}

}  // namespace

void Column::Allow(const std::string& text) {
  const FieldType::Kind kind = LeafKind(type);
  Value value = text;
  if (kind > FieldType::kString ||
      (kind != FieldType::kString && !formats::ParseText(text, {name, {kind}}, value))) {
    throw UsageError(
        Formatted("{:?} cannot be among the values of a column of {}", text, TypeName(type)));
  }
  allowed.insert(kind == FieldType::kString ? text : ShowNumber(BitsOf(value, kind), kind));
}

std::vector<Column> ColumnsOf(Schema schema) {
  std::vector<Column> columns;
  AddColumns(schema, {}, columns);
  return columns;
}

Profiler::Profiler(Column column) : column_(std::move(column)), leaf_(LeafKind(column_.type)) {}

void Profiler::Add(const Row& row) {
  ++profile_.rows;
  const Value* value = &row[column_.path[0]];
  for (std::size_t i = 1; i < column_.path.size() && !value->is_null(); ++i) {
    value = &value->AsRow()[column_.path[i]];
  }
  if (!value->is_null()) AddLength(*value);
  bool whole = true;
  ForEachLeaf(*value, [&](const Value& leaf) { whole &= AddLeaf(leaf); });
  if (!whole) ++profile_.missing;
}

void Profiler::AddLength(const Value& value) {
  const FieldType::Kind kind = column_.type.kind;
  if (kind < FieldType::kString) return;
  const std::size_t length = kind == FieldType::kArray ? value.AsList().size()
                             : kind == FieldType::kMap ? value.AsMap().size()
                             : kind == FieldType::kBytes
                                 ? value.AsString().size()
                                 : std::ranges::count_if(value.AsString(), StartsCharacter);
  profile_.lengths.Add(static_cast<double>(length));
}

bool Profiler::AddLeaf(const Value& value) {
  if (value.is_null()) return false;
  if (formats::IsFloating(leaf_) && std::isnan(value.AsDouble())) return false;
  ++profile_.count;
  if (leaf_ <= FieldType::kDouble) {
    AddNumber(value);
  } else if (leaf_ == FieldType::kString) {
    const std::string& text = value.AsString();
    counter_.Add(text, SampleOf(text));
    if (!column_.allowed.empty() && !column_.allowed.contains(text))
      NoteUnexpected(1, Show(SampleOf(text)));
  } else if (leaf_ == FieldType::kBytes) {
    counter_.Add(value.AsString(), {});
    if (const auto size = image::Measure(value.AsString())) {
      profile_.widths.Add(size->width);
      profile_.heights.Add(size->height);
    }
  }
  return true;
}

void Profiler::AddNumber(const Value& value) {
  const double x = NumberOf(value);
  const std::int64_t bits = BitsOf(value, leaf_);
  const std::string_view sample(reinterpret_cast<const char*>(&bits), sizeof bits);
  counter_.Add(sample, sample);
  if (std::isinf(x)) {
    ++profile_.infinite;
  } else if (leaf_ != FieldType::kBool) {
    profile_.numbers.Add(x);
  }
  if (column_.allowed.empty()) return;
  if (const std::string text = Show(sample); !column_.allowed.contains(text))
    NoteUnexpected(1, text);
}

// The example is the least, so that it does not depend on the order of the rows.
void Profiler::NoteUnexpected(std::int64_t count, std::string_view example) {
  profile_.unexpected += count;
  if (!profile_.unexpected_example || example < *profile_.unexpected_example) {
    profile_.unexpected_example = example;
  }
}

std::string Profiler::Show(std::string_view sample) const {
  if (leaf_ == FieldType::kString) return Shorten(std::string(sample), kLongestSample);
  std::int64_t bits = 0;
  std::memcpy(&bits, sample.data(), sizeof bits);
  return ShowNumber(bits, leaf_);
}

void Profiler::Merge(const Profile& other) {
  profile_.rows += other.rows;
  profile_.missing += other.missing;
  profile_.count += other.count;
  profile_.infinite += other.infinite;
  if (other.unexpected_example) NoteUnexpected(other.unexpected, *other.unexpected_example);
  MergeNumbers(other.numbers, profile_.numbers);
  MergeNumbers(other.lengths, profile_.lengths);
  MergeNumbers(other.widths, profile_.widths);
  MergeNumbers(other.heights, profile_.heights);
  counter_.Merge(other.values);
}

Profile Profiler::Export() const {
  Profile profile = profile_;
  profile.values = counter_.Export();
  return profile;
}

ColumnStatistics Profiler::Describe() const {
  ColumnStatistics statistics{.name = column_.name,
                              .type = TypeName(column_.type),
                              .missing = profile_.missing,
                              .count = profile_.count,
                              .infinite = profile_.infinite,
                              .distinct = std::min(counter_.distinct(), profile_.count),
                              .exact_counts = counter_.error() == 0,
                              .numbers = Summarize(profile_.numbers, formats::IsInteger(leaf_)),
                              .lengths = Summarize(profile_.lengths, true),
                              .widths = Summarize(profile_.widths, true),
                              .heights = Summarize(profile_.heights, true),
                              .unexpected = profile_.unexpected,
                              .unexpected_example = profile_.unexpected_example};
  if (leaf_ == FieldType::kBytes) return statistics;
  for (const CountedValue& value : counter_.Top(kTopValues)) {
    // A count within the error may be there by the luck of coming late.
    if (value.count > counter_.error())
      statistics.top_values.push_back({Show(value.sample), value.count});
  }
  return statistics;
}

}  // namespace joist::ml
