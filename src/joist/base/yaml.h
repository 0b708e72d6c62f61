#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/setting_error.h"

namespace joist {

// Text to parse, and what to call its lines.
struct YamlSource {
  std::string name;
  std::string text;
  // For text that a template made: "FILE:LINE" for each line. Else empty.
  std::vector<std::string> origins;
  // Whether it is the JSON of the setting `name`, which then begins the path of each error.
  bool is_setting = false;
};

// A value of a YAML or JSON document that knows its place. Immutable and cheap to copy. Whatever
// fails throws SettingError, with the file, line and column.
//
// Plain scalars are typed as PyYAML types them, except that dates and base 60 stay text. Aliases
// and merge keys are resolved. A repeated key is refused.
class YamlNode {
 public:
  enum Kind { kNull, kBool, kInt, kFloat, kString, kList, kMap };
  struct Entry;

  static constexpr std::size_t kMostBytes = 16 << 20;
  static constexpr std::size_t kMostValues = 1'000'000;  // With each alias spelled out.
  static constexpr std::size_t kDeepest = 100;

  // The only document of the text; null if it has none.
  static YamlNode Parse(YamlSource source);
  static std::vector<YamlNode> ParseAll(YamlSource source);

  // A null with no place.
  YamlNode();

  Kind kind() const;
  bool is_null() const { return kind() == kNull; }
  bool is_list() const { return kind() == kList; }
  bool is_map() const { return kind() == kMap; }
  bool is_scalar() const { return kind() < kList && !is_null(); }

  // Any scalar but null, as it is written.
  const std::string& AsString() const;
  bool AsBool() const;
  std::int64_t AsInt() const;
  double AsDouble() const;
  // These take null as empty.
  std::span<const YamlNode> items() const;
  std::span<const Entry> entries() const;
  // The items of a list, or a lone value as a list of one.
  std::span<const YamlNode> ItemsOrSelf() const;

  // The value of a key in a map, or null if it is absent.
  const YamlNode* Find(std::string_view key) const;
  const YamlNode& Get(std::string_view key) const;
  // Refuses any other key, with a suggestion.
  void AllowKeys(const std::vector<std::string>& keys) const;
  // The position of this string among `names`. Refuses any other as an unknown `what`.
  std::size_t Choose(std::string_view what, const std::vector<std::string>& names) const;

  // "FILE:LINE:COLUMN" of the value, or of one byte of a scalar's text.
  std::string Place(std::optional<std::size_t> byte = {}) const;
  // The same for a value within this one, or for as much of the path as there is.
  std::string Place(const SettingError::Path& path, SettingError::Part part) const;
  [[noreturn]] void Fail(std::string message, std::string help = {},
                         std::optional<std::size_t> byte = {}) const;

  // On one line. A float that is not finite is written as YAML's .nan or .inf.
  std::string ToJson() const;

 private:
  struct Data;
  class Builder;

  explicit YamlNode(std::shared_ptr<const Data> data);
  [[noreturn]] void FailWanting(std::string_view wanted) const;

  std::shared_ptr<const Data> data_;
};

struct YamlNode::Entry {
  const std::string& name() const { return key.AsString(); }

  YamlNode key;
  YamlNode value;
};

// Appends text in double quotes, as both JSON and YAML read it.
void AppendQuoted(std::string_view text, std::string& out);

}  // namespace joist
