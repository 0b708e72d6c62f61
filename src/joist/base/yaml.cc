#include "joist/base/yaml.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/yaml_data.h"

namespace joist {
namespace {

bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

// Where a byte of a scalar's value stands in the source. Folding and indentation change only
// blanks, and quoting only adds characters, so matching the others in turn finds it.
std::size_t OffsetOf(std::string_view source, std::size_t start, std::string_view text,
                     std::size_t byte) {
  if (start >= source.size()) return start;
  std::size_t at = start;
  if (source[at] == '|' || source[at] == '>') {
    at = source.find('\n', at);
  } else if (source[at] == '"' || source[at] == '\'') {
    ++at;
  }
  for (std::size_t i = 0; i <= byte && i < text.size(); ++i) {
    if (IsBlank(text[i])) continue;
    at = source.find(text[i], at);
    if (at == std::string_view::npos) return start;
    if (i < byte) ++at;
  }
  return std::min(at, source.size());
}

std::string FloatText(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value > 0 ? ".inf" : "-.inf";
  const std::string text = Formatted("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::string PlaceIn(const YamlSource& source, std::size_t offset) {
  const std::string_view before = std::string_view(source.text).substr(0, offset);
  const auto line = static_cast<std::size_t>(std::ranges::count(before, '\n'));
  const auto column = 1 + std::ranges::count_if(before.substr(before.rfind('\n') + 1),
                                                [](char c) { return (c & 0xC0) != 0x80; });
  if (line < source.origins.size()) return Formatted("{}:{}", source.origins[line], column);
  return Formatted("{}:{}:{}", source.name, line + 1, column);
}

void AppendQuoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    const auto code = static_cast<unsigned char>(c);
    code < 0x20 || code == 0x7F ? out += Formatted("\\u{:04x}", code) : out += c;
  }
  out += '"';
}

YamlNode::YamlNode() {
  static const auto null = std::make_shared<const Data>();
  data_ = null;
}

YamlNode::YamlNode(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

YamlNode::Kind YamlNode::kind() const { return data_->kind; }

const std::string& YamlNode::AsString() const {
  if (!is_scalar()) FailWanting("text");
  return data_->text;
}

bool YamlNode::AsBool() const {
  if (kind() != kBool) FailWanting("true or false");
  return data_->integer != 0;
}

std::int64_t YamlNode::AsInt() const {
  if (kind() != kInt) FailWanting("a whole number");
  return data_->integer;
}

double YamlNode::AsDouble() const {
  if (kind() == kInt) return static_cast<double>(data_->integer);
  if (kind() == kFloat) return data_->real;
  // YAML 1.1 takes 1e-3 for text.
  double value = 0;
  const char* const end = data_->text.data() + data_->text.size();
  const auto [stop, error] = std::from_chars(data_->text.data(), end, value);
  if (error != std::errc() || stop != end) FailWanting("a number");
  return value;
}

std::span<const YamlNode> YamlNode::items() const {
  if (!is_list() && !is_null()) FailWanting("a list");
  return data_->items;
}

std::span<const YamlNode::Entry> YamlNode::entries() const {
  if (!is_map() && !is_null()) FailWanting("a map");
  return data_->entries;
}

std::span<const YamlNode> YamlNode::ItemsOrSelf() const {
  return is_list() || is_null() ? items() : std::span(this, 1);
}

const YamlNode* YamlNode::Find(std::string_view key) const {
  for (const Entry& entry : entries()) {
    if (entry.name() == key) return &entry.value;
  }
  return nullptr;
}

const YamlNode& YamlNode::Get(std::string_view key) const {
  const YamlNode* value = Find(key);
  if (value == nullptr) Fail(Formatted("\"{}\" is missing", key));
  return *value;
}

void YamlNode::AllowKeys(const std::vector<std::string>& keys) const {
  for (const Entry& entry : entries()) entry.key.Choose("key", keys);
}

std::size_t YamlNode::Choose(std::string_view what, const std::vector<std::string>& names) const {
  const auto found = std::ranges::find(names, AsString());
  if (found == names.end()) {
    Fail(Formatted("there is no {} \"{}\"", what, AsString()), Suggest(AsString(), names));
  }
  return found - names.begin();
}

std::string YamlNode::Place(std::optional<std::size_t> byte) const {
  if (!data_->source) return "";
  const YamlSource& source = *data_->source;
  return PlaceIn(source,
                 byte ? OffsetOf(source.text, data_->offset, data_->text, *byte) : data_->offset);
}

std::string YamlNode::Place(const SettingError::Path& path, SettingError::Part part) const {
  const YamlNode* node = this;
  for (const std::string& step : path) {
    const Data& data = *node->data_;
    const auto entry = std::ranges::find(data.entries, step, &Entry::name);
    std::size_t index = data.items.size();
    std::from_chars(step.data(), step.data() + step.size(), index);
    if (entry != data.entries.end()) {
      node = part.key && &step == &path.back() ? &entry->key : &entry->value;
    } else if (index < data.items.size()) {
      node = &data.items[index];
    } else {
      break;
    }
  }
  return node->Place(part.byte);
}

void YamlNode::Fail(std::string message, std::string help, std::optional<std::size_t> byte) const {
  SettingError::Path path;
  for (const Data::Trail* at = data_->trail.get(); at != nullptr; at = at->outer.get()) {
    path.insert(path.begin(), at->step);
  }
  throw SettingError(std::move(path), std::move(message),
                     {.at = Place(byte), .help = std::move(help)}, {data_->is_key, byte});
}

void YamlNode::FailWanting(std::string_view wanted) const {
  const std::string name = data_->trail && !data_->is_key ? data_->trail->step : "";
  const bool named = name.find_first_not_of("0123456789") != std::string::npos;
  const std::string held = is_scalar() ? ToJson().substr(0, 60)
                           : is_null() ? "empty"
                           : is_list() ? "a list"
                                       : "a map";
  Fail(Formatted("{} must be {}, not {}", named ? '"' + name + '"' : "this", wanted, held));
}

std::string YamlNode::ToJson() const {
  std::string json;
  switch (kind()) {
    case kNull:
      return "null";
    case kBool:
      return AsBool() ? "true" : "false";
    case kInt:
      return std::to_string(AsInt());
    case kFloat:
      return FloatText(AsDouble());
    case kString:
      AppendQuoted(AsString(), json);
      return json;
    case kList:
      for (const YamlNode& item : items()) json += (json.empty() ? "" : ", ") + item.ToJson();
      return '[' + json + ']';
    case kMap:
      for (const Entry& entry : entries()) {
        if (!json.empty()) json += ", ";
        AppendQuoted(entry.name(), json);
        json += ": " + entry.value.ToJson();
      }
  }
  return '{' + json + '}';
}

}  // namespace joist
