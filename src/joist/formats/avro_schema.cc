#include "joist/formats/avro_schema.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/avro.h"
#include "joist/formats/json.h"

namespace joist::formats {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxWeight = 100'000;
// Holds the name of a field that had to be respelled.
constexpr const char* kOriginalName = "joist_name";

// In the order of AvroType::Kind.
constexpr std::array<std::pair<std::string_view, FieldType::Kind>, 8> kPrimitives = {{
    {"null", FieldType::kString},
    {"boolean", FieldType::kBool},
    {"int", FieldType::kInt32},
    {"long", FieldType::kInt64},
    {"float", FieldType::kFloat},
    {"double", FieldType::kDouble},
    {"bytes", FieldType::kBytes},
    {"string", FieldType::kString},
}};

bool IsAvroLogical(std::string_view logical, FieldType::Kind kind) {
  if (kind == FieldType::kString) return logical == "uuid";
  if (kind == FieldType::kInt32) return logical == "date" || logical == "time-millis";
  if (kind != FieldType::kInt64) return false;
  if (logical == "time-micros") return true;
  if (logical.starts_with("local-")) logical.remove_prefix(std::string_view("local-").size());
  return logical == "timestamp-millis" || logical == "timestamp-micros" ||
         logical == "timestamp-nanos";
}

[[noreturn]] void Refuse(std::string cause) {
  throw UsageError("the Avro schema is not valid", {.cause = std::move(cause)});
}

void CheckDepth(int depth) {
  if (depth > kMaxNesting) Refuse(Formatted("it nests deeper than {} levels", kMaxNesting));
}

Schema SchemaOf(std::vector<Field> fields) {
  try {
    return Schema(std::move(fields));
  } catch (const Error& error) {
    Refuse(error.message());
  }
}

class Parser {
 public:
  explicit Parser(std::deque<AvroType>& types) : types_(types) {}

  const AvroType* Parse(const Json& json, const std::string& space, int depth) {
    CheckDepth(depth);
    if (json.is_array()) return Union(json, space, depth);
    if (json.is_string()) return Named(json.get<std::string>(), Json::object(), space);
    const Json& type = json.at("type");
    if (!type.is_string()) return Parse(type, space, depth + 1);
    if (type == "record" || type == "error") return Record(json, space, depth);
    if (type == "array") return Array(json, space, depth);
    if (type == "map") {
      return Map(Parse("string", space, depth), Parse(json.at("values"), space, depth + 1));
    }
    if (type == "enum" || type == "fixed") return EnumOrFixed(json, space);
    return Named(type.get<std::string>(), json, space);
  }

 private:
  AvroType& New(AvroType::Kind kind, std::string name) {
    return types_.emplace_back(AvroType{.kind = kind, .name = std::move(name)});
  }

  // Names let a short schema stand for an enormous one, so the size is counted as it grows.
  // A long field name counts as several types.
  void Adopt(AvroType& parent, const AvroType* child, std::string_view field = {}) {
    const std::size_t weight = child->weight + field.size() / 100;
    parent.children.push_back(child);
    parent.weight += weight;
    spelled_ += weight;
    parent.depth = std::max(parent.depth, child->depth + 1);
    CheckDepth(parent.depth);
    if (parent.weight > kMaxWeight || spelled_ > 10 * kMaxWeight) {
      Refuse(Formatted("it has more than {} types", kMaxWeight));
    }
  }

  static std::string Qualified(const std::string& name, const std::string& space) {
    return name.contains('.') || space.empty() ? name : space + "." + name;
  }

  AvroType& Define(AvroType::Kind kind, const Json& json, const std::string& space) {
    const auto own = json.find("namespace");
    const bool has_own = own != json.end() && own->is_string();
    AvroType& type = New(kind, Qualified(json.at("name").get<std::string>(),
                                         has_own ? own->get<std::string>() : space));
    named_[type.name] = &type;
    return type;
  }

  static void ApplyLogical(const Json& json, AvroType& type) {
    const std::string logical = json.value("logicalType", "");
    if (IsAvroLogical(logical, type.type.kind)) type.type.logical = logical;
    if (logical != "decimal" || type.type.kind != FieldType::kBytes) return;
    type.decimal = DecimalType::FromLogical(
        DecimalType{json.value("precision", 0), json.value("scale", 0)}.logical());
    if (type.decimal) type.type = {.kind = FieldType::kString, .logical = type.decimal->logical()};
  }

  const AvroType* Named(const std::string& name, const Json& json, const std::string& space) {
    for (std::size_t i = 0; i < kPrimitives.size(); ++i) {
      if (name != kPrimitives[i].first) continue;
      AvroType& type = New(static_cast<AvroType::Kind>(i), name);
      type.type = {.kind = kPrimitives[i].second, .nullable = type.kind == AvroType::kNull};
      if (type.kind != AvroType::kNull) ApplyLogical(json, type);
      return &type;
    }
    auto known = named_.find(Qualified(name, space));
    if (known == named_.end()) known = named_.find(name);
    if (known == named_.end()) Refuse(Formatted("there is no type \"{}\"", name));
    if (!open_.contains(known->second)) return known->second;
    AvroType& type = New(AvroType::kRecursive, known->first);
    type.children = {known->second};
    type.type.logical = kJsonLogical;
    return &type;
  }

  const AvroType* EnumOrFixed(const Json& json, const std::string& space) {
    if (json.at("type") == "enum") {
      AvroType& type = Define(AvroType::kEnum, json, space);
      type.symbols = json.at("symbols").get<std::vector<std::string>>();
      return &type;
    }
    AvroType& type = Define(AvroType::kFixed, json, space);
    type.size = json.at("size").get<std::size_t>();
    if (type.size > kMaxRecordBytes) Refuse(Formatted("\"{}\" is too large", type.name));
    type.type.kind = FieldType::kBytes;
    ApplyLogical(json, type);
    return &type;
  }

  const AvroType* Record(const Json& json, const std::string& outer_space, int depth) {
    AvroType& type = Define(AvroType::kRecord, json, outer_space);
    const std::size_t dot = type.name.rfind('.');
    const std::string space = dot == std::string::npos ? "" : type.name.substr(0, dot);
    open_.insert(&type);
    std::vector<Field> fields;
    for (const Json& field : json.at("fields")) {
      std::string name = field.value(kOriginalName, field.at("name").get<std::string>());
      Adopt(type, Parse(field.at("type"), space, depth + 1), name);
      fields.push_back({std::move(name), type.children.back()->type});
    }
    open_.erase(&type);
    type.type = FieldType::RowOf(SchemaOf(std::move(fields)));
    return &type;
  }

  const AvroType* Array(const Json& json, const std::string& space, int depth) {
    const AvroType* item = Parse(json.at("items"), space, depth + 1);
    if (json.value("logicalType", "") == "map" && item->kind == AvroType::kRecord &&
        item->children.size() == 2) {
      return Map(item->children[0], item->children[1]);
    }
    AvroType& type = New(AvroType::kArray, "array");
    Adopt(type, item);
    type.type = FieldType::ArrayOf(item->type);
    return &type;
  }

  const AvroType* Map(const AvroType* key, const AvroType* value) {
    AvroType& type = New(AvroType::kMap, "map");
    Adopt(type, key);
    Adopt(type, value);
    type.type = FieldType::MapOf(key->type, value->type);
    return &type;
  }

  const AvroType* Union(const Json& json, const std::string& space, int depth) {
    AvroType& type = New(AvroType::kOptional, "union");
    std::vector<Field> branches;
    for (const Json& branch : json) {
      const AvroType& child = *Parse(branch, space, depth + 1);
      Adopt(type, &child, child.name);
      if (child.kind == AvroType::kOptional || child.kind == AvroType::kUnion) {
        Refuse("a union lies directly within another");
      }
      if (child.kind != AvroType::kNull) {
        branches.push_back({child.name, child.type.Nullable()});
      } else if (std::exchange(type.null_branch, type.children.size() - 1)) {
        Refuse("a union has null twice");
      }
    }
    if (branches.size() > 1) {
      type.kind = AvroType::kUnion;
      type.type = FieldType::RowOf(SchemaOf(std::move(branches)));
    } else if (!branches.empty()) {
      type.type = branches[0].type;
    }
    type.type.nullable = type.null_branch.has_value();
    return &type;
  }

  std::deque<AvroType>& types_;
  std::map<std::string, const AvroType*> named_;
  std::set<const AvroType*> open_;
  std::size_t spelled_ = 0;
};

// The nearest name that Avro allows.
std::string Respelled(std::string name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (char& c : name) {
    if (!is_digit(c) && !(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z')) c = '_';
  }
  return name.empty() || is_digit(name[0]) ? "_" + name : name;
}

class Deriver {
 public:
  Json Record(Schema schema) {
    std::set<std::string> taken;
    for (const Field& field : schema.fields()) taken.insert(field.name);
    Json record = {{"type", "record"}, {"fields", Json::array()}};
    record["name"] = records_++ == 0 ? "Row" : Formatted("Row{}", records_);
    for (const Field& field : schema.fields()) {
      std::string name = Respelled(field.name);
      Json json = {{"type", Type(field.type)}};
      if (name != field.name) {
        while (!taken.insert(name).second) name += '_';
        json[kOriginalName] = field.name;
      }
      json["name"] = name;
      if (field.type.nullable) json["default"] = nullptr;
      record["fields"].push_back(std::move(json));
    }
    return record;
  }

 private:
  Json Type(const FieldType& type) {
    return type.nullable ? Json::array({"null", NotNull(type)}) : NotNull(type);
  }

  Json NotNull(const FieldType& type) {
    if (type.kind == FieldType::kRow) return Record(type.schema);
    if (type.kind == FieldType::kArray)
      return {{"type", "array"}, {"items", Type(type.children[0])}};
    if (type.kind == FieldType::kMap) return Map(type.children[0], type.children[1]);
    if (const auto decimal = DecimalType::FromLogical(type.logical)) {
      return {{"type", "bytes"},
              {"logicalType", "decimal"},
              {"precision", decimal->precision},
              {"scale", decimal->scale}};
    }
    std::string_view name = "int";
    for (const auto& [primitive, kind] : kPrimitives) {
      if (kind == type.kind) name = primitive;
    }
    if (!IsAvroLogical(type.logical, type.kind)) return name;
    return {{"type", name}, {"logicalType", type.logical}};
  }

  // Avro's maps have string keys. Others are written as Iceberg writes them.
  Json Map(const FieldType& key, const FieldType& value) {
    if (key == FieldType()) return {{"type", "map"}, {"values", Type(value)}};
    return {{"type", "array"},
            {"logicalType", "map"},
            {"items", Record(Schema({{"key", key}, {"value", value}}))}};
  }

  int records_ = 0;
};

}  // namespace

AvroSchema::AvroSchema(std::string_view json) {
  try {
    root_ = Parser(types_).Parse(Json::parse(json), "", 0);
  } catch (const Json::exception& error) {
    Refuse(error.what());
  }
  if (root_->kind == AvroType::kRecord) return;
  root_ = &types_.emplace_back(AvroType{.kind = AvroType::kRecord,
                                        .type = FieldType::RowOf(Schema({{"value", root_->type}})),
                                        .children = {root_}});
}

std::string DeriveAvroSchema(Schema schema) {
  return Deriver().Record(schema).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Schema SchemaFromAvro(std::string_view avro_schema) {
  return AvroSchema(avro_schema).root().type.schema;
}

}  // namespace joist::formats
