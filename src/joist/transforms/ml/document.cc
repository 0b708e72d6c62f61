#include "joist/transforms/ml/document.h"

#include <absl/strings/strip.h>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/json.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::ml {
namespace {

bool HoldsRows(const FieldType& type) {
  return type.kind == FieldType::kRow ||
         (type.kind == FieldType::kArray && HoldsRows(type.children[0]));
}

void AppendValue(const Value& value, const FieldType& type, const std::string& indent,
                 std::string& out);

// Each field follows a separator, of which `first` is the first.
void AppendFields(const Row& row, const std::string& indent, const char* first, std::string& out) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Field& field = row.schema()[i];
    if (row[i].is_null() || row[i] == Value(Value::List())) continue;
    out += std::exchange(first, ",") + ("\n  " + indent);
    formats::AppendJsonString(field.name, out);
    out += ": ";
    AppendValue(row[i], field.type, indent + "  ", out);
  }
  out += out.back() == '{' ? "}" : "\n" + indent + "}";
}

void AppendValue(const Value& value, const FieldType& type, const std::string& indent,
                 std::string& out) {
  if (!HoldsRows(type)) return formats::AppendJson(value, type, out);
  if (type.kind == FieldType::kRow) return AppendFields(value.AsRow(), indent, "", out += '{');
  const char* separator = "[";
  for (const Value& item : value.AsList()) {
    out += std::exchange(separator, ",") + ("\n  " + indent);
    AppendValue(item, type.children[0], indent + "  ", out);
  }
  out += "\n" + indent + "]";
}

// The type of what is stored, where lists may be absent.
FieldType AsStored(FieldType type) {
  if (type.kind == FieldType::kArray)
    return FieldType::ArrayOf(AsStored(type.children[0])).Nullable();
  if (type.kind != FieldType::kRow) return type;
  std::vector<Field> fields;
  for (const Field& field : type.schema.fields())
    fields.push_back({field.name, AsStored(field.type)});
  type.schema = Schema(std::move(fields));
  return type;
}

void RestoreLists(const FieldType& type, Value& value) {
  if (type.kind == FieldType::kArray) {
    for (Value& item : value.Mutable<Value::List>()) RestoreLists(type.children[0], item);
  } else if (type.kind == FieldType::kRow && !value.is_null()) {
    Row& row = value.Mutable<Row>();
    for (std::size_t i = 0; i < row.size(); ++i) RestoreLists(row.schema()[i].type, row[i]);
  }
}

Value Parse(std::string_view text, const FieldType& type, const std::string& path) {
  auto parsed = formats::ParseJson(text, type);
  if (parsed && !parsed->is_null()) return *std::move(parsed);
  throw Error(path + " is damaged", {.cause = parsed ? "it is null" : parsed.error().detail,
                                     .help = "restore it, or make it again"});
}

// The rest of a later version may have any shape, so it is left as text here.
void CheckKind(DocumentKind kind, std::string_view text, const std::string& path) {
  const FieldType any = formats::Text();
  Value name;
  Value version;
  const auto members = formats::ParseJson(text, FieldType::MapOf({FieldType::kString}, any));
  if (!members && text.contains(kind.name)) Parse(text, any, path);
  if (members && !members->is_null()) {
    for (const auto& [key, value] : members->AsMap()) {
      if (key == "format") name = value;
      if (key == "format_version") version = value;
    }
  }
  if (name != Value(kind.name) || version.is_null()) {
    throw Error(
        Formatted("{} is not a {} file in UTF-8", path, kind.name),
        {.help = "Joist reads only what it wrote; Beam Python's artifacts are pickled objects"});
  }
  if (Parse(version.AsString(), {FieldType::kInt64}, path).AsInt() > kind.version) {
    throw Error(Formatted("{} has format version {}, and this Joist reads up to {}", path,
                          version.AsString(), kind.version),
                {.help = "upgrade Joist"});
  }
}

}  // namespace

std::string ToDocument(DocumentKind kind, const Row& contents) {
  std::string text =
      Formatted("{{\n  \"format\": \"{}\",\n  \"format_version\": {}", kind.name, kind.version);
  AppendFields(contents, "", ",", text);
  return text + '\n';
}

Row ReadDocument(DocumentKind kind, const std::string& path, Schema schema) {
  const std::string file = storage::ReadFile(path);
  const std::string_view text = absl::StripPrefix(file, "\xEF\xBB\xBF");
  CheckKind(kind, text, path);
  std::vector<Field> fields = {{"format", {FieldType::kString}},
                               {"format_version", {FieldType::kInt64}}};
  fields.append_range(schema.fields());
  const FieldType type = AsStored(FieldType::RowOf(Schema(std::move(fields))));
  Value document = Parse(text, type, path);
  RestoreLists(type, document);
  return document.AsRow();
}

void PublishFile(const std::string& path, std::string_view contents) {
  storage::FileSystem& files = storage::FileSystemFor(path);
  files.MakeFolders(storage::ParentPath(path));
  files.Publish(path, contents);
}

}  // namespace joist::ml
