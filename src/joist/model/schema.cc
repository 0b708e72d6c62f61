#include "joist/model/schema.h"

#include <array>
#include <mutex>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist {

namespace {

void Mix(std::size_t value, std::size_t& hash) { hash = (hash ^ value) * 0x9E3779B97F4A7C15 + 1; }

// A nested schema is interned, so its address stands for it. Spelled out, it could be enormous.
void Mix(const FieldType& type, std::size_t& hash) {
  Mix(2 * type.kind + int{type.nullable}, hash);
  Mix(std::hash<std::string>()(type.logical), hash);
  Mix(std::hash<const Field*>()(type.schema.fields().data()), hash);
  for (const FieldType& child : type.children) Mix(child, hash);
}

}  // namespace

Schema::Schema(std::vector<Field> fields) {
  if (fields.empty()) return;
  std::unordered_set<std::string_view> names;
  std::size_t key = 0;
  for (const Field& field : fields) {
    if (!names.insert(field.name).second) {
      throw Error(Formatted("two fields are named \"{}\"", field.name));
    }
    Mix(std::hash<std::string>()(field.name), key);
    Mix(field.type, key);
  }

  static std::mutex mutex;
  static auto& interned = *new std::unordered_multimap<std::size_t, std::vector<Field>>;
  const std::scoped_lock lock(mutex);
  auto [match, end] = interned.equal_range(key);
  while (match != end && match->second != fields) ++match;
  if (match == end) match = interned.emplace(key, std::move(fields));
  fields_ = &match->second;
}

std::optional<std::size_t> Schema::Find(std::string_view name) const {
  for (std::size_t i = 0; i < size(); ++i) {
    if ((*this)[i].name == name) return i;
  }
  return std::nullopt;
}

std::size_t Schema::IndexOf(std::string_view name) const {
  if (const auto index = Find(name)) return *index;
  throw UsageError(Formatted("there is no field \"{}\"", name),
                   {.help = Suggest(name, std::views::transform(fields(), &Field::name))});
}

std::string Schema::ToString() const {
  std::string text;
  for (const Field& field : fields()) {
    text += Formatted("{}{}: {}", text.empty() ? "" : ", ", field.name, field.type.ToString());
  }
  return "{" + text + "}";
}

FieldType FieldType::ArrayOf(FieldType element) {
  return {.kind = kArray, .children = {std::move(element)}};
}

FieldType FieldType::MapOf(FieldType key, FieldType value) {
  return {.kind = kMap, .children = {std::move(key), std::move(value)}};
}

FieldType FieldType::RowOf(Schema schema) { return {.kind = kRow, .schema = schema}; }

FieldType FieldType::Nullable() const {
  FieldType type = *this;
  type.nullable = true;
  return type;
}

std::string FieldType::ToString() const {
  constexpr std::array kNames = {"bool",   "byte",   "int16", "int32", "int64", "float",
                                 "double", "string", "bytes", "array", "map"};
  std::string text = kind == kRow ? schema.ToString() : kNames[kind];
  if (kind == kArray) text += Formatted("<{}>", children[0].ToString());
  if (kind == kMap) text += Formatted("<{}, {}>", children[0].ToString(), children[1].ToString());
  if (!logical.empty()) text += Formatted("({})", logical);
  return nullable ? text + "?" : text;
}

}  // namespace joist
