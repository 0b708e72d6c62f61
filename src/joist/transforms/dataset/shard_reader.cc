#include "joist/transforms/dataset/shard_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/json.h"
#include "joist/formats/table.h"
#include "joist/storage/file_system.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/layout.h"

namespace joist::dataset {
namespace {

// A column, or a WebDataset member.
constexpr auto kImageFields =
    std::to_array<std::string_view>({"image", "jpg", "png", "webp", "npy", "pth"});

// A row of an index may be several times as long as the manifest's line, once escaped.
constexpr std::size_t kMaxIndexLineBytes = 16 * kMiB;

std::unique_ptr<formats::RowReader> OpenIndex(const std::string& folder,
                                              std::vector<formats::Column> columns = {}) {
  return formats::OpenJsonLines(
      storage::JoinPath(folder, kFolderIndex),
      {.columns = std::move(columns), .max_line_bytes = kMaxIndexLineBytes});
}

// The bytes of an image column, which may have Hugging Face's shape. Null for anything else.
Value* ImageBytes(const FieldType& type, Value& value) {
  if (value.is_null()) return nullptr;
  if (type.kind == FieldType::kBytes) return &value;
  const auto inner = type.schema.Find("bytes");
  return inner ? ImageBytes(type.schema[*inner].type, value.Mutable<Row>()[*inner]) : nullptr;
}

Json ToJson(const FieldType& type, const Value& value) {
  if (type.kind == FieldType::kBytes && !value.is_null()) {
    // TFRecord has no type for text.
    const std::string& bytes = value.AsString();
    return simdjson::validate_utf8(bytes) ? bytes : Formatted("<{} bytes>", bytes.size());
  }
  std::string text;
  formats::AppendJson(value, type, text);
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.is_discarded() ? Json(text) : json;
}

}  // namespace

ShardReader::ShardReader(std::string path) : path_(std::move(path)) {
  const auto file = storage::FileSystemFor(path_).Stat(path_);
  if (file && file->is_folder) {
    format_ = "files";
    rows_ = OpenIndex(path_);
  } else {
    rows_ = formats::OpenTable(path_);
    format_ = formats::FormatName(formats::DetectFormat(path_));
  }
}

std::optional<OrRejection<StoredSample>> ShardReader::Next() {
  if (ahead_.empty()) ReadAhead();
  if (ahead_.empty()) return std::nullopt;
  OrRejection<StoredSample> sample = std::move(ahead_.front());
  ahead_.pop_front();
  return sample;
}

// The images of a folder in a bucket are fetched several at a time.
void ShardReader::ReadAhead() {
  const bool is_folder = format_ == "files";
  const int count = is_folder ? storage::CallsAtOnce(path_) : 1;
  while (!ended_ && std::ssize(ahead_) < count) {
    const formats::ReadStatus status = rows_->Next(row_);
    ended_ = status == formats::ReadStatus::kEnd;
    if (status == formats::ReadStatus::kRecord) ahead_.emplace_back(ToSample());
    if (status == formats::ReadStatus::kRejected) {
      ahead_.emplace_back(std::unexpected(rows_->rejection()));
    }
  }
  if (!is_folder) return;
  storage::InParallel(ahead_.size(), count, [&](std::size_t i) {
    OrRejection<StoredSample>& sample = ahead_[i];
    if (!sample) return;
    const Json name = sample->fields.value("file_name", Json());
    try {
      if (!name.is_string()) throw Error("the row has no file_name");
      sample->image =
          storage::ReadFile(storage::JoinPath(path_, storage::BaseName(name.get<std::string>())));
    } catch (const Error& error) {
      sample = Reject("file_not_found", error.message());
    }
  });
}

StoredSample ShardReader::ToSample() {
  StoredSample sample{.fields = Json::object()};
  for (std::size_t i = 0; i < row_.size(); ++i) AddField(row_.schema()[i], row_[i], sample);
  return sample;
}

void ShardReader::AddField(const Field& field, Value& value, StoredSample& sample) const {
  if (!sample.image && std::ranges::contains(kImageFields, field.name)) {
    if (Value* bytes = ImageBytes(field.type, value)) {
      sample.image = std::move(bytes->Mutable<std::string>());
      return;
    }
  }
  if (skips_fields_) return;
  Json json = ToJson(field.type, value);
  if (format_ == "webdataset" && field.name == "json") {
    Json members = json.is_string() ? Json::parse(json.get<std::string>(), nullptr, false) : json;
    if (members.is_object()) return sample.fields.update(members);
  }
  sample.fields[field.name] = std::move(json);
}

std::vector<std::string> FilesOfFolderShard(const std::string& path) {
  std::vector<std::string> names;
  const auto index = OpenIndex(path, {{.name = "file_name", .type = formats::Text()}});
  Row row;
  for (auto status = index->Next(row); status != formats::ReadStatus::kEnd;
       status = index->Next(row)) {
    if (status == formats::ReadStatus::kRecord && !row[0].is_null()) {
      names.push_back(storage::BaseName(row[0].AsString()));
    }
  }
  names.emplace_back(kFolderIndex);
  return names;
}

}  // namespace joist::dataset
