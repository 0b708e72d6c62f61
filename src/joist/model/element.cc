#include "joist/model/element.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "joist/base/format.h"

namespace joist {
namespace {

constexpr std::size_t kLongestDescription = 300;

std::size_t NestedBytes(const Value::Variant& held);

inline std::size_t ValueBytes(const Value& value) {
  const Value::Variant& held = value.variant();
  if (const auto* text = std::get_if<std::string>(&held)) return sizeof value + text->size();
  const bool nested = std::holds_alternative<Value::List>(held) ||
                      std::holds_alternative<Value::Map>(held) || std::holds_alternative<Row>(held);
  return sizeof value + (nested ? NestedBytes(held) : 0);
}

[[gnu::noinline]] std::size_t NestedBytes(const Value::Variant& held) {
  std::size_t bytes = 0;
  if (const auto* list = std::get_if<Value::List>(&held)) {
    for (const Value& item : *list) bytes += ValueBytes(item);
  } else if (const auto* map = std::get_if<Value::Map>(&held)) {
    for (const auto& [key, item] : *map) bytes += ValueBytes(key) + ValueBytes(item);
  } else {
    bytes = HeapBytes(std::get<Row>(held));
  }
  return bytes;
}

}  // namespace

std::size_t HeapBytes(const Row& row) {
  std::size_t bytes = 0;
  for (std::size_t i = 0, size = row.size(); i < size; ++i) bytes += ValueBytes(row[i]);
  return bytes;
}

void Description::Add(const Row& row) {
  Open("{");
  for (std::size_t i = 0; i < row.size(); ++i) {
    Item(row.schema()[i].name);
    Add(row[i]);
  }
  Close("}");
}

void Description::Add(const Value& value) {
  if (value.is_null()) return Text("null");
  std::visit([&](const auto& held) { Add(held); }, value.variant());
}

std::string Description::Finish() && {
  if (!full()) return std::move(text_);
  std::size_t size = kLongestDescription;
  while (size > 0 && (text_[size] & 0xC0) == 0x80) --size;  // Half a character is not UTF-8.
  return text_.substr(0, size) + "...";
}

std::string Description::TypeName(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

bool Description::full() const { return text_.size() > kLongestDescription; }

void Description::Text(std::string_view text) {
  if (!full()) text_ += text;
}

void Description::Number(double value) { Text(Formatted("{}", value)); }

void Description::Quoted(std::string_view text) {
  Text(Formatted("{:?}", text.substr(0, kLongestDescription)));
}

void Description::Open(std::string_view bracket) {
  Text(bracket);
  first_item_ = true;
}

void Description::Item(std::string_view name) {
  if (!std::exchange(first_item_, false)) Text(", ");
  if (!name.empty()) Text(Formatted("{}: ", name));
}

void Description::Close(std::string_view bracket) {
  Text(bracket);
  first_item_ = false;
}

}  // namespace joist
