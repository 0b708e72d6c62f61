#include <algorithm>
#include <map>
#include <utility>

#include "joist/base/format.h"
#include "joist/formats/convert.h"
#include "joist/formats/keyed_reader.h"
#include "joist/formats/text.h"
#include "joist/formats/tf_example.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/varint.h"

namespace joist::formats {
namespace {

using namespace tf_example;

constexpr std::size_t kSampleBytes = 4 * kMiB;

// Calls `visit(tag, bytes)` for each field of a message. For a number, those are its own bytes.
void ForEachField(std::string_view message, auto visit) {
  for (ByteCursor cursor(message); !cursor.empty();) {
    const std::uint64_t tag = cursor.Varint();
    const std::string_view rest = cursor.rest();
    switch (tag & 7) {
      case kSized:
        visit(tag, cursor.Take(cursor.Varint()));
        break;
      case kVarint:
        cursor.Varint();
        visit(tag, rest.substr(0, rest.size() - cursor.rest().size()));
        break;
      case kFixed32:
        visit(tag, cursor.Take(sizeof(std::uint32_t)));
        break;
      case kFixed64:
        cursor.Take(sizeof(std::uint64_t));
        break;
      default:
        throw BadBytes("a field has an unknown wire type");
    }
  }
}

struct Feature {
  explicit Feature(std::string_view entry) {
    ForEachField(entry, [&](std::uint64_t tag, std::string_view bytes) {
      if (tag == Tag(1, kSized)) name = bytes;
      if (tag != Tag(2, kSized)) return;
      ForEachField(bytes, [&](std::uint64_t list_tag, std::string_view list_bytes) {
        if (list_tag >> 3 > kInt64List) return;
        kind = static_cast<ListKind>(list_tag >> 3);
        list = list_bytes;
      });
    });
  }

  FieldType::Kind item_kind() const {
    if (kind == kFloatList) return FieldType::kFloat;
    return kind == kInt64List ? FieldType::kInt64 : FieldType::kBytes;
  }

  // Stores each item, packed or not, in the Value that `slot(index)` gives. Returns their count.
  std::size_t Decode(auto slot) const {
    std::size_t count = 0;
    ForEachField(list, [&](std::uint64_t tag, std::string_view bytes) {
      if (tag >> 3 != 1) return;
      if (kind == kBytesList)
        return Overwrite(slot(count++).template Mutable<std::string>(), bytes);
      for (ByteCursor cursor(bytes); !cursor.empty();) {
        Value& value = slot(count++);
        if (kind == kFloatList) {
          value.Mutable<double>() = cursor.Fixed<float>();
        } else {
          value.Mutable<std::int64_t>() = static_cast<std::int64_t>(cursor.Varint());
        }
      }
    });
    return count;
  }

  std::string_view name;
  ListKind kind = kNoList;
  std::string_view list;
};

void ForEachFeature(std::string_view example, auto visit) {
  ForEachField(example, [&](std::uint64_t tag, std::string_view features) {
    if (tag != Tag(1, kSized)) throw BadBytes("it has a field that tf.Example lacks");
    ForEachField(features, [&](std::uint64_t entry_tag, std::string_view entry) {
      if (entry_tag == Tag(1, kSized)) visit(Feature(entry));
    });
  });
}

OrRejection<void> Store(const Feature& feature, const Field& field, Value& value) {
  const FieldType item{.kind = feature.item_kind()};
  const FieldType& type = field.type;
  const bool as_list = type.kind == FieldType::kArray &&
                       (item.kind != FieldType::kBytes || IsStringOrBytes(type.children[0].kind));
  if (as_list) {
    auto& list = value.Mutable<Value::List>();
    list.resize(feature.Decode([&](std::size_t index) -> Value& {
      return index < list.size() ? list[index] : list.emplace_back();
    }));
    if (item.kind == type.children[0].kind) return {};
    return Convert(value, FieldType::ArrayOf(item), field);
  }
  const std::size_t count = feature.Decode([&](std::size_t) -> Value& { return value; });
  if (count == 0) return SetAbsent(field, value);
  if (count > 1) return RejectValue(Formatted("{} values", count), field);
  return item.kind == type.kind ? OrRejection<void>() : Convert(value, item, field);
}

// The features of the first records, in the order in which they appear.
std::vector<Field> SampleFeatures(const std::string& path, const ReadOptions& options) {
  const auto typed = [](const Column& column) { return column.type.has_value(); };
  // The first range has checked the columns for the others.
  if (options.range.begin > 0 && !options.columns.empty() &&
      std::ranges::all_of(options.columns, typed)) {
    return {};
  }
  std::vector<Field> fields;
  std::map<std::string, std::size_t, std::less<>> positions;
  Value scratch;
  const auto note = [&](const Feature& feature) {
    if (feature.kind == kNoList) return;
    const auto [known, added] = positions.emplace(feature.name, fields.size());
    const FieldType item{.kind = feature.item_kind()};
    if (added) fields.push_back({known->first, item.Nullable()});
    if (feature.Decode([&](std::size_t) -> Value& { return scratch; }) != 1) {
      fields[known->second].type = FieldType::ArrayOf(item).Nullable();
    }
  };
  TfRecordReader records(path);
  std::string_view payload;
  for (std::size_t bytes = 0; bytes < kSampleBytes; bytes += payload.size() + kKiB) {
    const ReadStatus status = records.Next(payload);
    if (status == ReadStatus::kEnd) break;
    try {
      if (status == ReadStatus::kRecord) ForEachFeature(payload, note);
    } catch (const BadBytes&) {
      // Ignored: the reader rejects this record when it comes to it.
    }
  }
  return fields;
}

class ExampleReader final : public KeyedReader {
 public:
  ExampleReader(const std::string& path, const ReadOptions& options)
      : KeyedReader(Select(SampleFeatures(path, options), options, path), options),
        records_(path, options.range) {}

  ReadStatus Next(Row& row) override {
    std::string_view payload;
    const ReadStatus status = records_.Next(payload);
    if (status == ReadStatus::kRejected) return Rejected(records_.rejection());
    if (status == ReadStatus::kEnd) return status;
    BeginRow(row);
    OrRejection<void> filled;
    try {
      ForEachFeature(payload, [&](const Feature& feature) {
        if (!filled || feature.kind == kNoList) return;
        filled = Fill(feature.name, row, [&](const Field& field, Value& value) {
          return Store(feature, field, value);
        });
      });
    } catch (const BadBytes& fault) {
      return Rejected(kMalformed, Formatted("the record is no tf.Example: {}", fault.what()));
    }
    return filled ? EndRow(row) : Rejected(filled.error());
  }

  std::int64_t line() const override { return records_.line(); }

 private:
  TfRecordReader records_;
};

}  // namespace

std::unique_ptr<RowReader> OpenTfRecord(const std::string& path, const ReadOptions& options) {
  return std::make_unique<ExampleReader>(path, options);
}

}  // namespace joist::formats
