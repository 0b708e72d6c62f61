#include "joist/portable/schemas.h"

#include <algorithm>
#include <array>
#include <utility>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/model/coder.h"
#include "joist/portable/messages.h"

namespace joist::portable {
namespace {

constexpr std::string_view kMillisInstant = "beam:logical_type:millis_instant:v1";
// Types that take no argument, and so can pass through Joist under their own names.
constexpr std::array<std::string_view, 2> kKeptTypes = {"beam:logical_type:micros_instant:v1",
                                                        "beam:logical_type:date:v1"};

// By FieldType::Kind.
constexpr std::array kAtomicTypes = {pb::BOOLEAN, pb::BYTE,   pb::INT16,  pb::INT32, pb::INT64,
                                     pb::FLOAT,   pb::DOUBLE, pb::STRING, pb::BYTES};

void TypeToProto(const FieldType& type, pb::FieldType& proto) {
  proto.set_nullable(type.nullable);
  pb::FieldType* held = &proto;
  if (type.logical == kTimestampMillis || std::ranges::contains(kKeptTypes, type.logical)) {
    proto.mutable_logical_type()->set_urn(type.logical == kTimestampMillis ? kMillisInstant
                                                                           : type.logical);
    held = proto.mutable_logical_type()->mutable_representation();
  }
  if (type.kind == FieldType::kArray) {
    TypeToProto(type.children[0], *held->mutable_array_type()->mutable_element_type());
  } else if (type.kind == FieldType::kMap) {
    TypeToProto(type.children[0], *held->mutable_map_type()->mutable_key_type());
    TypeToProto(type.children[1], *held->mutable_map_type()->mutable_value_type());
  } else if (type.kind == FieldType::kRow) {
    ToProto(type.schema, *held->mutable_row_type()->mutable_schema());
  } else {
    held->set_atomic_type(kAtomicTypes[type.kind]);
  }
}

[[noreturn]] void Refuse(const std::string& field, std::string_view type) {
  throw UsageError(Formatted("Joist cannot read the field \"{}\", of type {}", field, type),
                   {.help = "give it a plain type, such as str or int, or leave it out"});
}

FieldType TypeFromProto(const pb::FieldType& proto, const std::string& field) {
  FieldType type;
  if (proto.has_logical_type()) {
    const std::string& name = proto.logical_type().urn();
    // Neither of these is encoded as the type that is said to hold it.
    if (name.contains(":decimal:") || !proto.logical_type().has_representation()) {
      Refuse(field, name);
    }
    type = TypeFromProto(proto.logical_type().representation(), field);
    if (name == kMillisInstant) type.logical = kTimestampMillis;
    if (std::ranges::contains(kKeptTypes, name)) type.logical = name;
  } else if (proto.has_array_type()) {
    type = FieldType::ArrayOf(TypeFromProto(proto.array_type().element_type(), field));
  } else if (proto.has_iterable_type()) {
    type = FieldType::ArrayOf(TypeFromProto(proto.iterable_type().element_type(), field));
  } else if (proto.has_map_type()) {
    type = FieldType::MapOf(TypeFromProto(proto.map_type().key_type(), field),
                            TypeFromProto(proto.map_type().value_type(), field));
  } else if (proto.has_row_type()) {
    type = FieldType::RowOf(FromProto(proto.row_type().schema()));
  } else {
    const auto* const atomic = std::ranges::find(kAtomicTypes, proto.atomic_type());
    if (atomic == kAtomicTypes.end()) Refuse(field, "unknown");
    type.kind = static_cast<FieldType::Kind>(atomic - kAtomicTypes.begin());
  }
  type.nullable = proto.nullable();
  return type;
}

}  // namespace

void ToProto(Schema schema, pb::Schema& proto) {
  proto.Clear();
  for (const Field& field : schema.fields()) {
    pb::Field& added = *proto.add_fields();
    added.set_name(field.name);
    TypeToProto(field.type, *added.mutable_type());
  }
  // Java takes only a UUID, and Python keeps one class for each.
  const std::string hash = Digest(Digest::Kind::kSha256).Add(Encode(schema)).Finish();
  proto.set_id(Formatted("{}-{}-{}-{}-{}", hash.substr(0, 8), hash.substr(8, 4), hash.substr(12, 4),
                         hash.substr(16, 4), hash.substr(20, 12)));
}

Schema FromProto(const pb::Schema& proto) {
  std::vector<Field> fields;
  for (const pb::Field& field : proto.fields()) {
    if (proto.encoding_positions_set() && field.encoding_position() != std::ssize(fields)) {
      throw UsageError("Joist cannot read rows whose fields are encoded out of order",
                       {.help = "copy them to a new schema first"});
    }
    fields.push_back({field.name(), TypeFromProto(field.type(), field.name())});
  }
  return Schema(std::move(fields));
}

}  // namespace joist::portable
