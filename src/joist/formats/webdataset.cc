#include "joist/formats/webdataset.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/convert.h"
#include "joist/formats/json.h"
#include "joist/formats/keyed_reader.h"
#include "joist/formats/tar.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

constexpr int kSampledFiles = 300;

struct MemberName {
  std::string_view key;
  std::string field;
};

// Cuts a name at the first dot of its last part. Loaders pass over a file that has no key.
std::optional<MemberName> SplitName(std::string_view name) {
  const std::size_t base = name.rfind('/') + 1;
  const std::size_t dot = name.find('.', base);
  if (dot == std::string_view::npos || dot == base) return std::nullopt;
  return MemberName{name.substr(0, dot), AsciiLower(name.substr(dot + 1))};
}

std::vector<Field> SampleMembers(const std::string& path) {
  std::vector<Field> fields;
  TarReader tar(path);
  for (int i = 0; i < kSampledFiles && tar.Next().value_or(false); ++i) {
    const auto name = SplitName(tar.name());
    if (!name) continue;
    if (fields.empty()) fields.push_back({std::string(kSampleKey), FieldType()});
    if (std::ranges::contains(fields, name->field, &Field::name)) continue;
    const std::string extension = ExtensionOf("." + name->field);
    const bool text = extension == "txt" || extension == "json" || extension == "cls";
    fields.push_back({name->field, text ? Text() : FieldType{FieldType::kBytes, true}});
  }
  return fields;
}

OrRejection<void> Store(std::string_view bytes, const Field& field, Value& value) {
  static const FieldType kBytes{.kind = FieldType::kBytes};
  Overwrite(value.Mutable<std::string>(), bytes);
  return Convert(value, kBytes, field);
}

class WebDatasetReader final : public KeyedReader {
 public:
  WebDatasetReader(const std::string& path, const ReadOptions& options)
      : KeyedReader(Select(SampleMembers(path), options, path), options),
        tar_(path),
        in_range_(options.range.begin == 0) {}

  ReadStatus Next(Row& row) override {
    if (!in_range_) return ReadStatus::kEnd;
    OrRejection<void> result;
    if (!member_) result = Advance();
    if (result && !member_) return ReadStatus::kEnd;
    ++count_;
    if (!result) return Rejected(result.error());
    BeginRow(row);
    key_ = member_->key;
    seen_.clear();
    result = Put(kSampleKey, key_, row);
    while (member_ && member_->key == key_) {
      if (result) result = TakeMember(row);
      // A sample that damage follows may have lost members.
      if (auto moved = Advance(); !moved) return Rejected(moved.error());
    }
    return result ? EndRow(row) : Rejected(result.error());
  }

  std::int64_t line() const override { return count_; }

 private:
  OrRejection<void> Advance() {
    for (member_.reset(); !member_; member_ = SplitName(tar_.name())) {
      const OrRejection<bool> more = tar_.Next();
      if (!more) return std::unexpected(more.error());
      if (!*more) break;
    }
    return {};
  }

  OrRejection<void> TakeMember(Row& row) {
    if (std::ranges::contains(seen_, member_->field) || seen_.size() == kSampledFiles) {
      return Reject(kMalformed, Formatted("the sample has {:?} twice, or over {} files",
                                          tar_.name(), kSampledFiles));
    }
    seen_.push_back(member_->field);
    if (auto read = tar_.Read(contents_); !read) return read;
    return Put(member_->field, contents_, row);
  }

  OrRejection<void> Put(std::string_view name, std::string_view bytes, Row& row) {
    return Fill(name, row,
                [&](const Field& field, Value& value) { return Store(bytes, field, value); });
  }

  TarReader tar_;
  bool in_range_;
  std::optional<MemberName> member_;  // The archive's current file, not yet taken.
  std::string key_;
  std::vector<std::string> seen_;
  std::string contents_;
  std::int64_t count_ = 0;
};

class WebDatasetWriter final : public RowWriter {
 public:
  WebDatasetWriter(storage::OutputStream& out, Schema schema)
      : tar_(out), schema_(schema), key_index_(schema.IndexOf(kSampleKey)) {
    std::vector<std::string> taken;
    for (const Field& field : schema.fields()) {
      // Loaders lower-case the names.
      std::string name = AsciiLower(field.name);
      if (name.empty() || name.contains('/') || name.contains('\0') ||
          std::ranges::contains(taken, name)) {
        throw UsageError(Formatted("the field {:?} cannot name a WebDataset member", field.name));
      }
      taken.push_back(std::move(name));
    }
  }

  void Write(const Row& row) override {
    CheckSchema(row, schema_);
    key_.clear();
    AppendText(row[key_index_], schema_[key_index_].type, key_);
    CheckKey();
    bool written = false;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (i == key_index_ || row[i].is_null()) continue;
      const Field& field = schema_[i];
      name_.assign(key_).append(".").append(field.name);
      text_.clear();
      if (!IsStringOrBytes(field.type.kind)) AppendText(row[i], field.type, text_);
      tar_.Add(name_, IsStringOrBytes(field.type.kind) ? row[i].AsString() : text_);
      written = true;
    }
    if (!written) Refuse("all of its other fields are null");
    std::swap(key_, previous_key_);
  }

  void Finish() override { tar_.Finish(); }

 private:
  void CheckKey() const {
    const std::string_view base = std::string_view(key_).substr(key_.rfind('/') + 1);
    if (base.empty() || key_.contains('\0')) Refuse("its key is no file name");
    if (base.contains('.')) Refuse("loaders end a key at the first dot");
    if (key_.starts_with('/') || key_.starts_with("../") || key_.contains("/../")) {
      Refuse("its key leads out of the archive");
    }
    if (key_ == previous_key_) Refuse("loaders would merge it with the one before, of that key");
  }

  [[noreturn]] void Refuse(std::string cause) const {
    throw Error(Formatted("cannot write the WebDataset sample {:?}", key_),
                {.cause = std::move(cause)});
  }

  TarWriter tar_;
  Schema schema_;
  std::size_t key_index_;
  std::string key_;
  std::string previous_key_;
  std::string name_;
  std::string text_;
};

}  // namespace

std::unique_ptr<RowReader> OpenWebDataset(const std::string& path, const ReadOptions& options) {
  return std::make_unique<WebDatasetReader>(path, options);
}

std::unique_ptr<RowWriter> MakeWebDatasetWriter(storage::OutputStream& out, Schema schema) {
  return std::make_unique<WebDatasetWriter>(out, schema);
}

}  // namespace joist::formats
