#include "joist/base/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <set>
#include <sstream>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"

namespace joist {
namespace {

using Kind = YamlNode::Kind;

constexpr std::size_t kMostLevels = 100;
constexpr std::size_t kMostAliasBytes = 64 * kMiB;

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, text);
}

template <typename T, typename... Base>
bool ParsesWhole(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end();
}

// Makes the node an integer or a float, if its text is one.
void ReadNumber(YamlNode& node) {
  std::string digits = node.text;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.erase(0, 1);
  if (digits.find_first_of(".0123456789") != 0) return;
  std::erase(digits, '_');

  const bool prefixed = digits.starts_with("0x") || digits.starts_with("0b");
  const int base = prefixed ? (digits[1] == 'x' ? 16 : 2) : (digits.starts_with('0') ? 8 : 10);
  if (ParsesWhole((negative ? "-" : "") + digits.substr(prefixed ? 2 : 0), node.integer, base)) {
    node.kind = Kind::kInteger;
    node.number = static_cast<double>(node.integer);
    return;
  }
  const std::size_t exponent = digits.find_first_of("eE");
  if (IsOneOf(digits, {".inf", ".Inf", ".INF"})) {
    node.number = std::numeric_limits<double>::infinity();
  } else if (IsOneOf(node.text, {".nan", ".NaN", ".NAN"})) {
    node.number = std::numeric_limits<double>::quiet_NaN();
  } else if (!digits.contains('.') ||
             (exponent != std::string::npos && digits.find_first_of("+-") != exponent + 1) ||
             !ParsesWhole(digits, node.number)) {
    return;
  }
  node.kind = Kind::kFloat;
  if (negative) node.number = -node.number;
}

void ReadPlain(YamlNode& node) {
  node.boolean =
      IsOneOf(node.text, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"});
  if (node.boolean ||
      IsOneOf(node.text, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) {
    node.kind = Kind::kBool;
  } else {
    ReadNumber(node);
  }
}

class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(const std::string& file) : file_(std::make_shared<std::string>(file)) {}

  std::vector<YamlNode> TakeDocuments() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray comma the parser gives empty documents without end.
    if (mark.pos == last_start_) Node(Kind::kNull, mark).Refuse("this is not valid YAML");
    last_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Node(Kind::kNull, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Node(Kind::kNull, mark).Refuse("an alias lies in its own anchor");
    Charge(found->second, open_.size());
    Add(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = Node(Kind::kString, mark);
    node.text = value;
    if (tag != "!" && !tag.ends_with(":str")) ReadPlain(node);
    Add(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Node(Kind::kList, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Node(Kind::kMap, mark), anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

  YamlNode Node(Kind kind, const YAML::Mark& mark) const {
    return {.kind = kind, .file = file_, .line = mark.line + 1};
  }

 private:
  static void CheckDepth(const YamlNode& node, std::size_t depth) {
    if (depth > kMostLevels) node.Refuse(Formatted("values nest over {} deep", kMostLevels));
  }

  // Accounts for a copy of `node`.
  void Charge(const YamlNode& node, std::size_t depth) {
    CheckDepth(node, depth);
    copied_bytes_ += sizeof(node) + node.text.size();
    if (copied_bytes_ > kMostAliasBytes) {
      node.Refuse("aliases add over " + FormatBytes(kMostAliasBytes) + " to the file");
    }
    for (const YamlNode& item : node.items) Charge(item, depth + 1);
    for (const auto& [key, value] : node.entries) {
      Charge(key, depth + 1);
      Charge(value, depth + 1);
    }
  }

  void Open(YamlNode node, YAML::anchor_t anchor) {
    CheckDepth(node, open_.size() + 1);
    open_.emplace_back(std::move(node), anchor);
  }

  void Close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.is_map()) Pair(node);
    Add(std::move(node), anchor);
  }

  // Turns the alternating keys and values of an open map into its entries.
  static void Pair(YamlNode& map) {
    std::vector<YamlNode> items = std::exchange(map.items, {});
    std::vector<YamlNode> merged;
    std::set<std::string> keys;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      YamlNode& key = items[i];
      YamlNode& value = items[i + 1];
      if (!key.is_scalar()) key.Refuse("a key must be text", "quote a value that starts with {");
      // The parser places a missing value at whatever follows it.
      if (value.is_null()) value.line = key.line;
      if (key.text == "<<") {
        if (!value.is_list())
          merged.push_back(std::move(value));
        else
          std::ranges::move(value.items, std::back_inserter(merged));
      } else if (keys.insert(key.text).second) {
        map.entries.push_back({std::move(key), std::move(value)});
      } else {
        key.Refuse(Formatted("the key \"{}\" is given twice", key.text));
      }
    }
    for (YamlNode& source : merged) {
      if (!source.is_map()) source.Refuse("only a map can be merged with <<");
      for (YamlNode::Entry& entry : source.entries) {
        if (keys.insert(entry.key.text).second) map.entries.push_back(std::move(entry));
      }
    }
  }

  void Add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      Charge(node, 0);
      anchors_[anchor] = node;
    }
    (open_.empty() ? documents_ : open_.back().first.items).push_back(std::move(node));
  }

  std::shared_ptr<const std::string> file_;
  std::vector<YamlNode> documents_;
  std::vector<std::pair<YamlNode, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  std::size_t copied_bytes_ = 0;
  int last_start_ = -1;
};

}  // namespace

const YamlNode* YamlNode::Find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key.text == key) return &entry.value;
  }
  return nullptr;
}

std::string YamlNode::Place() const { return file ? Formatted("{}:{}", *file, line) : ""; }

void YamlNode::Refuse(std::string message, std::string help) const {
  throw UsageError(std::move(message), {.at = Place(), .help = std::move(help)});
}

std::vector<YamlNode> ParseYaml(const std::string& text, const std::string& file) {
  Builder builder(file);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    builder.Node(Kind::kNull, error.mark).Refuse("this is not valid YAML: " + error.msg);
  }
  return builder.TakeDocuments();
}

}  // namespace joist
