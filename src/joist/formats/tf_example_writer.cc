#include <algorithm>
#include <span>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/convert.h"
#include "joist/formats/json.h"
#include "joist/formats/tf_example.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/varint.h"

namespace joist::formats {
namespace {

using namespace tf_example;

// The size of a field with a one-byte tag and a length.
std::size_t Framed(std::size_t size) { return 1 + VarintSize(size) + size; }

void OpenField(int field, std::size_t size, std::string& out) {
  out.push_back(static_cast<char>(Tag(field, kSized)));
  AppendVarint(size, out);
}

std::uint64_t BitsOf(const Value& value) {
  const bool* flag = std::get_if<bool>(&value.variant());
  return flag != nullptr ? static_cast<std::uint64_t>(*flag) : value.AsInt();
}

bool IsFlatList(const FieldType& type) {
  return type.kind == FieldType::kArray && !IsNested(type.children[0].kind);
}

// One entry of the map. Lengths come before contents, so it is measured before it is written.
class Feature {
 public:
  Feature(const Field& field, const Value& value) : name_(field.name), items_(&value, 1) {
    const FieldType* type = &field.type;
    if (IsFlatList(*type)) {
      type = type->children.data();
      items_ = value.AsList();
    } else if (IsNested(type->kind)) {
      AppendJson(value, *type, json_.Mutable<std::string>());
    }
    if (IsFloating(type->kind)) {
      kind_ = kFloatList;
      content_ = items_.size() * sizeof(float);
    } else if (IsInteger(type->kind) || type->kind == FieldType::kBool) {
      kind_ = kInt64List;
      for (const Value& item : items_) content_ += VarintSize(BitsOf(item));
    } else {
      for (const Value& item : items()) content_ += Framed(item.AsString().size());
    }
  }

  std::size_t size() const { return Framed(entry_size()); }

  void AppendTo(std::string& out) const {
    OpenField(1, entry_size(), out);
    OpenField(1, name_.size(), out);
    out += name_;
    OpenField(2, Framed(list_size()), out);
    OpenField(kind_, list_size(), out);
    if (packed()) OpenField(1, content_, out);
    for (const Value& item : items()) {
      if (kind_ == kFloatList) {
        AppendFixed(static_cast<float>(item.AsDouble()), out);
      } else if (kind_ == kInt64List) {
        AppendVarint(BitsOf(item), out);
      } else {
        OpenField(1, item.AsString().size(), out);
        out += item.AsString();
      }
    }
  }

 private:
  std::span<const Value> items() const { return json_.is_null() ? items_ : std::span(&json_, 1); }
  bool packed() const { return kind_ != kBytesList && content_ > 0; }
  std::size_t list_size() const { return packed() ? Framed(content_) : content_; }
  std::size_t entry_size() const { return Framed(name_.size()) + Framed(Framed(list_size())); }

  std::string_view name_;
  std::span<const Value> items_;
  Value json_;
  ListKind kind_ = kBytesList;
  std::size_t content_ = 0;
};

void AppendExampleUsing(std::vector<Feature>& features, const Row& row, std::string& out) {
  if (const auto fault = WhyNotAnExample(row)) {
    throw Error(*fault, {.help = "replace the null first, or write Avro or Parquet"});
  }
  features.clear();
  std::size_t size = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (!row[i].is_null()) size += features.emplace_back(row.schema()[i], row[i]).size();
  }
  OpenField(1, size, out);
  for (const Feature& feature : features) feature.AppendTo(out);
}

class ExampleWriter final : public RowWriter {
 public:
  explicit ExampleWriter(storage::OutputStream& out) : out_(out) {}

  void Write(const Row& row) override {
    example_.clear();
    AppendExampleUsing(features_, row, example_);
    WriteTfRecord(example_, out_);
  }
  void Finish() override {}

 private:
  storage::OutputStream& out_;
  std::vector<Feature> features_;
  std::string example_;
};

}  // namespace

std::optional<std::string> WhyNotAnExample(const Row& row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Field& field = row.schema()[i];
    if (IsFlatList(field.type) && !row[i].is_null() &&
        std::ranges::any_of(row[i].AsList(), &Value::is_null)) {
      return Formatted("the list \"{}\" holds null, which a tf.Example cannot", field.name);
    }
  }
  return std::nullopt;
}

void AppendExample(const Row& row, std::string& out) {
  std::vector<Feature> features;
  AppendExampleUsing(features, row, out);
}

std::unique_ptr<RowWriter> MakeTfRecordWriter(storage::OutputStream& out) {
  return std::make_unique<ExampleWriter>(out);
}

}  // namespace joist::formats
