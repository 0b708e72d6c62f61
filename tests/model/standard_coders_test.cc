// Beam's own test vectors, from the file that JOIST_STANDARD_CODERS names.

#include <gtest/gtest.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "joist/model/iterable.h"
#include "joist/model/row.h"
#include "joist/model/window_coders.h"

namespace joist {
namespace {

// The file gives each byte as the character of that number.
std::string BytesOf(const YAML::Node& node) {
  std::string bytes;
  for (ByteReader in(node.Scalar()); !in.empty();) {
    const unsigned lead = in.Byte();
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (in.Byte() & 0x3f));
  }
  return bytes;
}

// A protocol buffer's fields, as their bytes: just enough to read Beam's Schema message.
using Message = std::multimap<std::uint64_t, std::string_view>;

Message ParseMessage(std::string_view bytes) {
  Message message;
  for (ByteReader in(bytes); !in.empty();) {
    const std::uint64_t tag = in.Varint();
    message.emplace(tag >> 3, (tag & 7) == 2 ? in.Sized() : in.Raw(1));
  }
  return message;
}

std::string_view FieldOf(const Message& message, int number) {
  return message.contains(number) ? message.find(number)->second : std::string_view("\0", 1);
}

Schema ParseSchema(std::string_view bytes);

FieldType ParseType(std::string_view bytes) {
  using enum FieldType::Kind;
  const Message message = ParseMessage(bytes);
  const auto inner = [&](int number, int field) {
    return FieldOf(ParseMessage(FieldOf(message, number)), field);
  };
  FieldType type;
  if (message.contains(2)) {
    type.kind =
        std::array{kByte, kInt16, kInt32, kInt64, kFloat, kDouble, kString, kBool, kBytes}.at(
            FieldOf(message, 2)[0] - 1);
  } else if (message.contains(3)) {
    type = FieldType::ArrayOf(ParseType(inner(3, 1)));
  } else if (message.contains(5)) {
    type = FieldType::MapOf(ParseType(inner(5, 1)), ParseType(inner(5, 2)));
  } else if (message.contains(6)) {
    type = FieldType::RowOf(ParseSchema(inner(6, 1)));
  } else {
    type = ParseType(inner(7, 3));
    if (inner(7, 1).contains("millis_instant")) type.logical = kTimestampMillis;
  }
  type.nullable = FieldOf(message, 1)[0] != 0;
  return type;
}

// With the fields in the order in which they are encoded.
Schema ParseSchema(std::string_view bytes) {
  const Message message = ParseMessage(bytes);
  std::vector<Field> fields(message.count(1));
  auto it = message.find(1);
  for (std::size_t i = 0; i < fields.size(); ++i, ++it) {
    const Message field = ParseMessage(it->second);
    const std::size_t position = message.contains(4) ? FieldOf(field, 5)[0] : i;
    fields.at(position) = {std::string(FieldOf(field, 1)), ParseType(FieldOf(field, 3))};
  }
  return Schema(std::move(fields));
}

Value ValueOf(const FieldType& type, const YAML::Node& node) {
  if (node.IsNull()) return {};
  // The file gives an instant with its sign bit flipped, as it is encoded.
  if (type.logical == kTimestampMillis) return node.as<std::int64_t>() ^ Coder<Timestamp>::kSign;
  Value value;
  switch (type.kind) {
    case FieldType::kBool:
      return node.as<bool>();
    case FieldType::kFloat:
      return node.as<float>();
    case FieldType::kDouble:
      return node.as<double>();
    case FieldType::kString:
    case FieldType::kBytes:
      return node.Scalar();
    case FieldType::kArray:
      value = Value::List();
      for (const auto& item : node) {
        value.Mutable<Value::List>().push_back(ValueOf(type.children[0], item));
      }
      return value;
    case FieldType::kMap:
      value = Value::Map();
      for (const auto& entry : node) {
        value.Mutable<Value::Map>().emplace_back(ValueOf(type.children[0], entry.first),
                                                 ValueOf(type.children[1], entry.second));
      }
      return value;
    case FieldType::kRow:
      value = Row(type.schema);
      for (const Field& field : type.schema.fields()) {
        value.Mutable<Row>()[field.name] = ValueOf(field.type, node[field.name]);
      }
      return value;
    default:
      return node.as<std::int64_t>();
  }
}

using WindowedValue = std::tuple<Timestamp, std::vector<Window>, Pane, std::int64_t>;

template <typename T>
T Parse(const YAML::Node& node) {
  if constexpr (std::same_as<T, Bytes>) {
    return BytesOf(node);
  } else if constexpr (std::same_as<T, double>) {
    return std::strtod(node.Scalar().c_str(), nullptr);
  } else if constexpr (kIsA<T, KV>) {
    return {Parse<typename T::Key>(node["key"]), Parse<typename T::Value>(node["value"])};
  } else if constexpr (kIsA<T, std::optional>) {
    return node.IsNull() ? T() : T(Parse<typename T::value_type>(node));
  } else if constexpr (kIsA<T, std::vector>) {
    T items;
    for (const auto& item : node) items.push_back(Parse<typename T::value_type>(item));
    return items;
  } else if constexpr (std::same_as<T, Window>) {
    const Timestamp end{node["end"].as<std::int64_t>()};
    return {end - Millis(node["span"].as<std::int64_t>()), end};
  } else if constexpr (std::same_as<T, WindowedValue>) {
    EXPECT_EQ(node["pane"]["timing"].Scalar(), "UNKNOWN");
    return {Timestamp{node["timestamp"].as<std::int64_t>()},
            Parse<std::vector<Window>>(node["windows"]), Pane(), node["value"].as<std::int64_t>()};
  } else {
    return node.as<T>();
  }
}

template <typename T>
void Check(const YAML::Node& spec, const std::string& encoded, const YAML::Node& node) {
  const T value = Parse<T>(node);
  for (const bool nested : {true, false}) {
    if (spec["nested"].as<bool>(nested) != nested) continue;
    if (!spec["coder"]["non_deterministic"]) {
      EXPECT_EQ(nested ? Encode(value) : EncodeOutermost(value), encoded);
    }
    // Through the bytes, since NaN does not equal itself and 0.0 equals -0.0.
    EXPECT_EQ(Encode(nested ? Decode<T>(encoded) : DecodeOutermost<T>(encoded)), Encode(value));
    if constexpr (kIsA<T, std::vector>) {
      EXPECT_EQ(Decode<Iterable<typename T::value_type>>(encoded).ToVector(), value);
    }
  }
}

void CheckRow(const YAML::Node& spec, const std::string& encoded, const YAML::Node& node) {
  const Schema schema = ParseSchema(BytesOf(spec["coder"]["payload"]));
  const Row expected = ValueOf(FieldType::RowOf(schema), node).AsRow();
  ByteWriter out;
  out.schema = schema;
  Coder<Row>::Encode(expected, out);
  EXPECT_EQ(out.view(), encoded);
  ByteReader in(encoded, schema);
  Row decoded;
  Coder<Row>::Decode(in, decoded);
  EXPECT_TRUE(decoded == expected);
  EXPECT_TRUE(in.empty());
}

// Such as "kv bytes varint".
std::string Signature(const YAML::Node& coder) {
  const std::string urn = coder["urn"].Scalar();
  std::string signature = urn.substr(11, urn.rfind(':') - 11);
  for (const auto& component : coder["components"]) signature += " " + Signature(component);
  if (coder["payload"] && coder["payload"].Scalar().contains(":decimal:")) signature += " decimal";
  return signature;
}

// Those that only a remote worker's protocol has, and decimals, for which rows have no type.
bool IsInapplicable(const std::string& signature) {
  return std::ranges::any_of(std::array{"global_window", "param_windowed_value", "sharded_key",
                                        "state_backed_iterable", "custom_window", "decimal"},
                             [&](const char* name) { return signature.contains(name); });
}

TEST(StandardCodersTest, EveryApplicableVectorPasses) {
  const char* path = std::getenv("JOIST_STANDARD_CODERS");
  if (path == nullptr) GTEST_SKIP() << "JOIST_STANDARD_CODERS is not set; ./dev test sets it";
  const std::map<std::string, decltype(&CheckRow)> checks = {
      {"bytes", Check<Bytes>},
      {"string_utf8", Check<std::string>},
      {"bool", Check<bool>},
      {"varint", Check<std::int64_t>},
      {"double", Check<double>},
      {"kv bytes varint", Check<KV<Bytes, std::int64_t>>},
      {"kv bytes bytes", Check<KV<Bytes, Bytes>>},
      {"kv bytes bool", Check<KV<Bytes, bool>>},
      {"interval_window", Check<Window>},
      {"iterable varint", Check<std::vector<std::int64_t>>},
      {"iterable bytes", Check<std::vector<Bytes>>},
      {"iterable bool", Check<std::vector<bool>>},
      {"nullable bytes", Check<std::optional<Bytes>>},
      {"windowed_value varint interval_window", Check<WindowedValue>},
      {"row", CheckRow},
  };
  std::set<std::string> checked;
  int vectors = 0;
  for (const YAML::Node& spec : YAML::LoadAllFromFile(path)) {
    const std::string signature = Signature(spec["coder"]);
    if (IsInapplicable(signature)) continue;
    ASSERT_TRUE(checks.contains(signature)) << signature;
    for (const auto& example : spec["examples"]) {
      SCOPED_TRACE(signature + ": " + YAML::Dump(example.second));
      checks.at(signature)(spec, BytesOf(example.first), example.second);
      checked.insert(signature);
      ++vectors;
    }
  }
  EXPECT_EQ(checked.size(), checks.size());
  RecordProperty("vectors", vectors);
}

}  // namespace
}  // namespace joist
