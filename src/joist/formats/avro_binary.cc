#include "joist/formats/avro_binary.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "joist/formats/convert.h"
#include "joist/formats/json.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

// A union's row has a field for each branch but null.
std::size_t FieldOfBranch(const AvroType& type, std::size_t branch) {
  return type.null_branch && *type.null_branch < branch ? branch - 1 : branch;
}

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  void Record(const AvroType& type, const Row& row) {
    CheckSchema(row, type.type.schema);
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      Encode(*type.children[i], row[i], row.schema()[i].name);
    }
  }

 private:
  void Encode(const AvroType& type, const Value& value, const std::string& field) {
    if (value.is_null() && !type.type.nullable) ThrowMisfit(value, field);
    switch (type.kind) {
      case AvroType::kNull:
        if (!value.is_null()) ThrowMisfit(value, field);
        return;
      case AvroType::kBoolean:
        return out_.push_back(value.AsBool() ? 1 : 0);
      case AvroType::kInt:
      case AvroType::kLong:
        if (!Fits(value.AsInt(), type.type.kind)) ThrowMisfit(value, field);
        return AppendZigzag(value.AsInt(), out_);
      case AvroType::kFloat:
        return AppendFixed(static_cast<float>(value.AsDouble()), out_);
      case AvroType::kDouble:
        return AppendFixed(value.AsDouble(), out_);
      case AvroType::kString:
        if (!IsUtf8(value.AsString())) ThrowMisfit(value, field);
        return Sized(value.AsString());
      case AvroType::kBytes:
      case AvroType::kFixed:
        return Bytes(type, value, field);
      case AvroType::kEnum:
        return Enum(type, value, field);
      case AvroType::kArray:
      case AvroType::kMap:
        return Items(type, value, field);
      case AvroType::kRecord:
        return Record(type, value.AsRow());
      case AvroType::kOptional:
      case AvroType::kUnion:
        return Union(type, value, field);
      case AvroType::kRecursive:
        return Recursive(*type.children[0], value, field);
    }
  }

  void Sized(std::string_view bytes) {
    AppendZigzag(std::ssize(bytes), out_);
    out_ += bytes;
  }

  void Bytes(const AvroType& type, const Value& value, const std::string& field) {
    std::optional<std::string> unscaled;
    if (type.decimal) {
      unscaled = type.decimal->ToBytes(value.AsString(), type.size);
      if (!unscaled) ThrowMisfit(value, field);
    }
    const std::string& bytes = unscaled ? *unscaled : value.AsString();
    if (type.kind == AvroType::kBytes) return Sized(bytes);
    if (bytes.size() != type.size) ThrowMisfit(value, field);
    out_ += bytes;
  }

  void Enum(const AvroType& type, const Value& value, const std::string& field) {
    const auto symbol = std::ranges::find(type.symbols, value.AsString());
    if (symbol == type.symbols.end()) ThrowMisfit(value, field);
    AppendZigzag(symbol - type.symbols.begin(), out_);
  }

  void Items(const AvroType& type, const Value& value, const std::string& field) {
    if (type.kind == AvroType::kArray) {
      if (!value.AsList().empty()) AppendZigzag(std::ssize(value.AsList()), out_);
      for (const Value& item : value.AsList()) Encode(*type.children[0], item, field);
    } else {
      if (!value.AsMap().empty()) AppendZigzag(std::ssize(value.AsMap()), out_);
      for (const auto& [key, item] : value.AsMap()) {
        Encode(*type.children[0], key, field);
        Encode(*type.children[1], item, field);
      }
    }
    out_.push_back(0);
  }

  void Union(const AvroType& type, const Value& value, const std::string& field) {
    if (value.is_null()) return AppendZigzag(*type.null_branch, out_);
    int written = 0;
    for (std::size_t branch = 0; branch < type.children.size(); ++branch) {
      if (branch == type.null_branch) continue;
      const Value& held =
          type.kind == AvroType::kOptional ? value : value.AsRow()[FieldOfBranch(type, branch)];
      if (held.is_null()) continue;
      AppendZigzag(branch, out_);
      Encode(*type.children[branch], held, field);
      ++written;
    }
    if (written != 1) ThrowMisfit(value, field);
  }

  void Recursive(const AvroType& record, const Value& value, const std::string& field) {
    const auto parsed = ParseJson(value.AsString(), record.type);
    if (!parsed || ++recursions_ > kMaxNesting) ThrowMisfit(value, field);
    Record(record, parsed->AsRow());
    --recursions_;
  }

  std::string& out_;
  int recursions_ = 0;
};

}  // namespace

AvroDecoder::AvroDecoder(std::string_view block)
    : cursor_(block), values_left_(1'000'000 + 16 * std::ssize(block)) {}

bool AvroDecoder::Next(const AvroType& record, Row& row) {
  utf8_ = true;
  record_bytes_ = 0;
  DecodeRecord(record, row, 0);
  return utf8_;
}

void AvroDecoder::DecodeRecord(const AvroType& type, Row& row, int depth) {
  // Each level of a recursive record takes up to three: a union, the reference and the record.
  if (depth > 3 * kMaxNesting) throw BadBytes("its values nest too deeply");
  if (--values_left_ < 0) throw BadBytes("it claims more values than it can hold");
  Charge(type.children.size() * sizeof(Value));
  row.Reuse(type.type.schema);
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    Decode(*type.children[i], row[i], depth + 1);
  }
}

void AvroDecoder::Decode(const AvroType& type, Value& value, int depth) {
  if (--values_left_ < 0) throw BadBytes("it claims more values than it can hold");
  switch (type.kind) {
    case AvroType::kNull:
      value.Mutable<std::monostate>();
      return;
    case AvroType::kBoolean:
      value.Mutable<bool>() = cursor_.Fixed<char>() != 0;
      return;
    case AvroType::kInt:
    case AvroType::kLong:
      value.Mutable<std::int64_t>() = cursor_.Zigzag();
      if (!Fits(value.AsInt(), type.type.kind)) throw BadBytes("an int has more than 32 bits");
      return;
    case AvroType::kFloat:
      value.Mutable<double>() = cursor_.Fixed<float>();
      return;
    case AvroType::kDouble:
      value.Mutable<double>() = cursor_.Fixed<double>();
      return;
    case AvroType::kBytes:
    case AvroType::kString:
      return DecodeBytes(type, cursor_.Take(cursor_.Zigzag()), value);
    case AvroType::kFixed:
      return DecodeBytes(type, cursor_.Take(type.size), value);
    case AvroType::kEnum: {
      const std::string& symbol = type.symbols[TakeIndex(type.symbols.size())];
      Charge(symbol.size());
      return Overwrite(value.Mutable<std::string>(), symbol);
    }
    case AvroType::kArray:
      return DecodeItems(type, value.Mutable<Value::List>(), depth + 1);
    case AvroType::kMap:
      return DecodeItems(type, value.Mutable<Value::Map>(), depth + 1);
    case AvroType::kRecord:
      return DecodeRecord(type, value.Mutable<Row>(), depth);
    case AvroType::kOptional:
      return Decode(*type.children[TakeIndex(type.children.size())], value, depth + 1);
    case AvroType::kUnion:
      return DecodeUnion(type, value, depth + 1);
    case AvroType::kRecursive:
      DecodeRecord(*type.children[0], value.Mutable<Row>(), depth + 1);
      value = ToJson(value.AsRow());
      return;
  }
}

void AvroDecoder::DecodeBytes(const AvroType& type, std::string_view bytes, Value& value) {
  if (type.decimal) {
    std::optional<std::string> text = type.decimal->ToText(bytes);
    if (!text) throw BadBytes("a decimal is too long for its precision");
    value = std::move(*text);
    return;
  }
  if (type.kind == AvroType::kString && !IsUtf8(bytes)) utf8_ = false;
  Overwrite(value.Mutable<std::string>(), bytes);
}

void AvroDecoder::DecodeUnion(const AvroType& type, Value& value, int depth) {
  const std::size_t branch = TakeIndex(type.children.size());
  if (branch == type.null_branch) {
    value.Mutable<std::monostate>();
    return;
  }
  Charge(type.children.size() * sizeof(Value));
  value = Row(type.type.schema);
  Decode(*type.children[branch], value.Mutable<Row>()[FieldOfBranch(type, branch)], depth);
}

template <typename Items>
void AvroDecoder::DecodeItems(const AvroType& type, Items& items, int depth) {
  std::size_t size = 0;
  while (const std::int64_t stated = cursor_.Zigzag()) {
    // A negative count is followed by the size in bytes, for readers that skip.
    if (stated < 0) cursor_.Zigzag();
    const auto count = static_cast<std::uint64_t>(stated);
    for (std::uint64_t left = stated < 0 ? -count : count; left > 0; --left) {
      Charge(sizeof items[0]);
      auto& item = size < items.size() ? items[size] : items.emplace_back();
      ++size;
      if constexpr (std::is_same_v<Items, Value::List>) {
        Decode(*type.children[0], item, depth);
      } else {
        Decode(*type.children[0], item.first, depth);
        Decode(*type.children[1], item.second, depth);
      }
    }
  }
  items.resize(size);
}

void AvroDecoder::Charge(std::size_t bytes) {
  record_bytes_ += bytes;
  if (record_bytes_ > kMaxRecordBytes) throw BadBytes("a record needs more than 1 GB of memory");
}

std::size_t AvroDecoder::TakeIndex(std::size_t count) {
  const auto index = static_cast<std::size_t>(cursor_.Zigzag());
  if (index >= count) throw BadBytes("a union or enum has no such choice");
  return index;
}

void EncodeAvro(const AvroType& record, const Row& row, std::string& out) {
  Encoder(out).Record(record, row);
}

}  // namespace joist::formats
