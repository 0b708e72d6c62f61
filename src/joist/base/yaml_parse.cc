#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/base/yaml_data.h"

namespace joist {
namespace {

constexpr std::string_view kDigits = "0123456789";
// A setting is read again from its JSON, where yaml-cpp looks only 1,024 bytes ahead for a colon.
constexpr std::size_t kLongestKey = 1'000;

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, text);
}

bool TakeOne(std::string_view& text, std::string_view characters) {
  if (text.empty() || !characters.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeRun(std::string_view& text, std::string_view characters) {
  const std::size_t before = text.size();
  text.remove_prefix(std::min(before, text.find_first_not_of(characters)));
  return text.size() < before;
}

// YAML 1.1 wants a point, and a sign in the exponent. JSON wants neither.
bool SpellsFloat(std::string_view text, bool json) {
  const bool has_sign = TakeOne(text, "+-");
  const bool whole = TakeRun(text, kDigits);
  const bool point = TakeOne(text, ".");
  if (!(TakeRun(text, kDigits) && !has_sign) && !whole) return false;
  if (!TakeOne(text, "eE")) return point && text.empty();
  return ((TakeOne(text, "+-") && point) || json) && TakeRun(text, kDigits) && text.empty();
}

// JSON writes a character beyond U+FFFF as two escapes, which YAML does not know.
std::string JoinSurrogates(const std::string& json) {
  const auto unit = [&](std::size_t at) {
    unsigned code = 0;
    if (at + 6 <= json.size() && json.compare(at, 2, "\\u") == 0) {
      std::from_chars(&json[at + 2], &json[at + 6], code, 16);
    }
    return code;
  };
  std::string joined;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '\\' && unit(at) >> 10 == 0x36 && unit(at + 6) >> 10 == 0x37) {
      joined += Formatted("\\U{:08x}", 0x10000 + (unit(at) % 0x400 << 10) + unit(at + 6) % 0x400);
      at += 11;
    } else {
      joined += json[at];
      if (json[at] == '\\' && at + 1 < json.size()) joined += json[++at];
    }
  }
  return joined;
}

// The first byte that is out of place in UTF-8, as one of another encoding soon is.
std::size_t FindStrayByte(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at;
    const auto size =
        static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[at++])));
    while (size > 1 && at < text.size() && (text[at] & 0xC0) == 0x80) ++at;
    if (size == 1 || size > 4 || (size > 1 && at - start != size)) return start;
  }
  return std::string_view::npos;
}

// What is wrong with the line of a syntax error, or the one before, where that is hard to see.
std::string LikelySlip(std::string_view text, std::size_t at) {
  std::size_t start = std::min(at, text.size());
  const std::size_t end = text.find('\n', start);
  for (int lines = 0; start > 0 && (text[start - 1] != '\n' || ++lines < 2);) --start;
  const std::string_view near = text.substr(start, end - start);
  if (near.contains('\t')) return "YAML is indented with spaces, and there is a tab here";
  if (near.contains("\xC2\xA0")) return "there is a no-break space here; type a plain one";
  return near.contains("```") ? "remove the lines of ```" : "";
}

// Leaves plain UTF-8 with LF line ends, so that the parser's positions are bytes of the text.
void Normalize(YamlSource& source) {
  std::string& text = source.text;
  if (text.size() > YamlNode::kMostBytes) {
    throw UsageError(
        Formatted("{} is larger than {}", source.name, FormatBytes(YamlNode::kMostBytes)));
  }
  // yaml-cpp holds every token of a [...] or {...} before it reports the first value.
  constexpr std::ptrdiff_t kMostMarks = 2 * YamlNode::kMostValues;
  if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; }) >
      kMostMarks) {
    throw UsageError(Formatted("{} has more than {} commas and opening brackets", source.name,
                               FormatCount(kMostMarks)),
                     {.help = "keep data in a file of its own, such as JSON Lines"});
  }
  if (text.contains('\0')) {
    throw UsageError(source.name + " is not UTF-8 text",
                     {.help = "if it is UTF-16, save it as UTF-8"});
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.contains('\n')) std::erase(text, '\r');
  std::ranges::replace(text, '\r', '\n');
  if (source.is_setting) {
    text = JoinSurrogates(text);
  } else if (const std::size_t stray = FindStrayByte(text); stray != std::string_view::npos) {
    throw UsageError(source.name + " is not UTF-8 text",
                     {.at = PlaceIn(source, stray), .help = "save it as UTF-8"});
  }
}

}  // namespace

class YamlNode::Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::shared_ptr<const YamlSource> source) : source_(std::move(source)) {}

  std::vector<YamlNode> Run() && {
    std::istringstream stream(source_->text);
    try {
      YAML::Parser parser(stream);
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& error) {
      YamlNode(Begin(error.mark))
          .Fail("this is not valid YAML: " + error.msg, LikelySlip(source_->text, error.mark.pos));
    }
    return std::move(documents_);
  }

 private:
  using Node = std::shared_ptr<Data>;
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<YamlNode> key;
    std::unordered_set<std::string> keys;
    std::vector<YamlNode> merged;
    std::size_t bytes_before = 0;
  };
  struct Anchored {
    Node node;
    std::size_t bytes;  // Of all text in it.
  };

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser finds endless empty documents at some stray characters.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      YamlNode(Begin(mark)).Fail("this is not valid YAML: a stray character");
    }
  }
  void OnDocumentEnd() override { anchors_.clear(); }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node node = Begin(mark);
    if (node->is_key) {
      node->kind = kString;
      node->text = "null";
    } else if (!open_.empty() && open_.back().key) {
      node->offset = open_.back().key->data_->offset;  // The mark is that of whatever follows.
    }
    Count(*node, mark);
    End(node, anchor, 0);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) YamlNode(Begin(mark)).Fail("an alias lies within its own anchor");
    const auto& [node, bytes] = found->second;
    bytes_ += bytes;
    if (bytes_ > kMostBytes) {
      YamlNode(Begin(mark))
          .Fail(Formatted("with its aliases spelled out, this is larger than {}",
                          FormatBytes(kMostBytes)));
    }
    Count(*node, mark);
    End(node, YAML::NullAnchor, bytes);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const Node node = Begin(mark);
    node->kind = kString;
    node->text = value;
    const std::string_view type = CheckTag(node, tag);
    if (!node->is_key && type != "!" && type != "str") Type(node);
    if (type == "float" && node->kind == kInt) {
      node->kind = kFloat;
      node->real = static_cast<double>(node->integer);
    }
    bytes_ += value.size();
    Count(*node, mark);
    End(node, anchor, value.size());
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Push(kList, mark, tag, anchor);
  }
  void OnSequenceEnd() override { Pop(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Push(kMap, mark, tag, anchor);
  }
  void OnMapEnd() override { Pop(); }

  static std::string_view CheckTag(const Node& node, std::string_view tag) {
    constexpr std::string_view kStandard = "tag:yaml.org,2002:";
    if (tag.starts_with(kStandard)) tag.remove_prefix(kStandard.size());
    if (!IsOneOf(tag, {"", "?", "!", "str", "int", "float", "bool", "seq", "map"})) {
      YamlNode(node).Fail(Formatted("the tag {} is not supported", tag),
                          "put text that starts with ! in quotes");
    }
    return tag;
  }

  void Type(const Node& node) const {
    const std::string& text = node->text;
    node->integer = IsOneOf(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"});
    if (node->integer != 0 ||
        IsOneOf(text, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) {
      node->kind = kBool;
      return;
    }
    std::string_view rest = text;
    TakeOne(rest, "+-");
    const bool infinite = IsOneOf(rest, {".inf", ".Inf", ".INF"});
    if (infinite || IsOneOf(text, {".nan", ".NaN", ".NAN"})) {
      using Limits = std::numeric_limits<double>;
      node->kind = kFloat;
      node->real = infinite ? Limits::infinity() * (text[0] == '-' ? -1 : 1) : Limits::quiet_NaN();
    } else if (TakeOne(rest, ".0123456789")) {
      TypeNumber(node);
    }
  }

  void TypeNumber(const Node& node) const {
    std::string text = node->text;
    std::erase(text, '_');
    if (SpellsFloat(text, source_->is_setting)) {
      node->kind = kFloat;
      node->real = std::strtod(text.c_str(), nullptr);
      return;
    }
    std::string_view digits = text;
    TakeOne(digits, "+-");
    const int base = digits.starts_with("0x")   ? 16
                     : digits.starts_with("0b") ? 2
                     : digits.starts_with('0')  ? 8
                                                : 10;
    if (base == 16 || base == 2) digits.remove_prefix(2);
    const std::string number = (text[0] == '-' ? "-" : "") + std::string(digits);
    const char* const end = number.data() + number.size();
    const auto [stop, error] = std::from_chars(number.data(), end, node->integer, base);
    if (stop != end || error == std::errc::invalid_argument) return;
    if (error != std::errc()) {
      YamlNode(node).Fail("this number does not fit in 64 bits",
                          "put it in quotes to keep it as text");
    }
    node->kind = kInt;
  }

  // A node at the place that the parser has reached.
  Node Begin(const YAML::Mark& mark) const {
    const auto node = std::make_shared<Data>();
    node->source = source_;
    node->offset = std::clamp<std::size_t>(mark.pos, 0, source_->text.size());
    const auto extend = [&](const auto& trail, std::string step) {
      node->trail = std::make_shared<const Data::Trail>(trail, std::move(step));
    };
    if (open_.empty()) {
      if (source_->is_setting) extend(nullptr, source_->name);
    } else if (const Open& outer = open_.back(); outer.node->kind == kList) {
      extend(outer.node->trail, std::to_string(outer.node->items.size()));
    } else if (outer.key) {
      node->trail = outer.key->data_->trail;
    } else {
      node->trail = outer.node->trail;
      node->is_key = true;
    }
    return node;
  }

  void Count(const Data& added, const YAML::Mark& mark) {
    values_ += added.values;
    if (values_ > kMostValues) {
      YamlNode(Begin(mark))
          .Fail(Formatted("there are more than {} values", FormatCount(kMostValues)));
    }
    if (added.kind >= kList && open_.size() + added.depth > kDeepest) {
      YamlNode(Begin(mark)).Fail(Formatted("this nests deeper than {} levels", kDeepest));
    }
  }

  void Push(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    const Node node = Begin(mark);
    node->kind = kind;
    CheckTag(node, tag);
    Count(*node, mark);
    open_.push_back({.node = node, .anchor = anchor, .bytes_before = bytes_});
  }

  void Pop() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (const YamlNode& map : done.merged) {
      for (const Entry& entry : map.entries()) {
        if (done.keys.insert(entry.name()).second) done.node->entries.push_back(entry);
      }
    }
    End(done.node, done.anchor, bytes_ - done.bytes_before);
  }

  void End(const Node& node, YAML::anchor_t anchor, std::size_t bytes) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {node, bytes};
    const YamlNode value(node);
    if (open_.empty()) return documents_.push_back(value);
    Open& outer = open_.back();
    outer.node->values += node->values;
    if (node->kind >= kList) outer.node->depth = std::max(outer.node->depth, node->depth + 1);
    if (outer.node->kind == kList) return outer.node->items.push_back(value);
    if (!outer.key) return TakeKey(outer, *node);
    if (outer.key->AsString() == "<<") {
      outer.merged.append_range(value.ItemsOrSelf());
    } else {
      outer.node->entries.push_back({*outer.key, value});
    }
    outer.key.reset();
  }

  static void TakeKey(Open& map, const Data& data) {
    const auto key = std::make_shared<Data>(data);
    key->is_key = true;
    key->trail = std::make_shared<const Data::Trail>(map.node->trail, data.text);
    map.key = YamlNode(key);
    if (!map.key->is_scalar()) {
      map.key->Fail("a key must be plain text", "put a value that starts with { or [ in quotes");
    }
    std::string quoted;
    AppendQuoted(data.text, quoted);
    if (quoted.size() > kLongestKey + 2) {
      map.key->Fail(Formatted("this key is longer than {}", CountOf(kLongestKey, "byte")));
    }
    if (!map.keys.insert(data.text).second) {
      map.key->Fail(Formatted("the key \"{}\" is repeated", data.text));
    }
  }

  std::shared_ptr<const YamlSource> source_;
  std::vector<Open> open_;
  std::unordered_map<YAML::anchor_t, Anchored> anchors_;
  std::vector<YamlNode> documents_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  int document_start_ = -1;
};

std::vector<YamlNode> YamlNode::ParseAll(YamlSource source) {
  Normalize(source);
  return Builder(std::make_shared<const YamlSource>(std::move(source))).Run();
}

YamlNode YamlNode::Parse(YamlSource source) {
  Normalize(source);
  const auto shared = std::make_shared<const YamlSource>(std::move(source));
  std::vector<YamlNode> documents = Builder(shared).Run();
  std::erase_if(documents, [](const YamlNode& document) { return document.is_null(); });
  if (documents.size() > 1) documents[1].Fail("a second document begins here; one is expected");
  if (!documents.empty()) return documents[0];
  return YamlNode(std::make_shared<const Data>(Data{.source = shared}));
}

}  // namespace joist
