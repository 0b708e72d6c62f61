#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace joist {

// A YAML value that knows where it was written. Aliases and "<<" keys are already expanded.
struct YamlNode {
  // Plain scalars get their kind as in PyYAML, which Beam and Kubeflow read their files with.
  enum class Kind { kNull, kBool, kInteger, kFloat, kString, kList, kMap };
  struct Entry;

  Kind kind = Kind::kNull;
  std::string text;  // Of a scalar, as written. A value of another kind can still be used as text.
  bool boolean = false;
  std::int64_t integer = 0;
  double number = 0;  // Of an integer too.
  std::vector<YamlNode> items;
  std::vector<Entry> entries;  // In the file's order.
  std::shared_ptr<const std::string> file;
  int line = 0;

  bool is_null() const { return kind == Kind::kNull; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }
  bool is_scalar() const { return !is_null() && !is_list() && !is_map(); }

  // Null when this is no map, or lacks the key.
  const YamlNode* Find(std::string_view key) const;
  std::string Place() const;  // "flow.yaml:12"
  // Throws UsageError, at this node's place.
  [[noreturn]] void Refuse(std::string message, std::string help = "") const;
};

struct YamlNode::Entry {
  YamlNode key;  // A scalar.
  YamlNode value;
};

// The documents in `text`; `file` names it in messages. Throws UsageError, with file and line, for
// bad syntax, a repeated key, over 100 levels, or aliases that add over 64 MB.
std::vector<YamlNode> ParseYaml(const std::string& text, const std::string& file);

}  // namespace joist
