#include "joist/yaml/template_syntax.h"

#include <algorithm>
#include <set>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/expr/parser.h"

namespace joist::yaml {
namespace {

using expr::Refuse;

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::size_t kDeepestBlock = 50;

class TemplateParser {
 public:
  TemplateParser(std::string_view text, std::size_t start, expr::Arena& constants)
      : text_(text), in_(text, start), parser_(in_, constants, expr::Dialect::kJinja) {}

  // Reads up to a tag that starts with one of `ends`, and gives that word; or with none to the end.
  std::string Block(std::vector<Statement>& out, std::vector<std::string> ends,
                    std::size_t opened) {
    if (++depth_ > kDeepestBlock)
      Refuse(opened, Formatted("blocks nest deeper than {}", kDeepestBlock));
    for (char opener = 0; (opener = TextUpTo(NextTag(), out)) != 0;) {
      const std::size_t at = in_.position();
      if (opener == '#') {
        const std::size_t end = text_.find("#}", at);
        if (end == std::string_view::npos) Refuse(at, "this comment does not end");
        in_.MoveTo(end + 2);
        if (end > at && text_[end - 1] == '-') SkipBlanks();
      } else if (opener == '{') {
        out.push_back({.kind = Statement::kPrint, .offset = at});
        out.back().values.push_back(parser_.Expressions());
        Close("}}");
      } else {
        const std::string word(in_.PeekWord());
        if (word.empty()) in_.RefuseNext("a statement");
        in_.Expect(word);
        if (std::ranges::contains(ends, word)) return --depth_, word;
        Tag(word, at, ends, out);
      }
    }
    if (!ends.empty()) Refuse(opened, Formatted("this block has no {{% {} %}}", ends.back()));
    return "";
  }

 private:
  std::size_t NextTag() const {
    std::size_t at = text_.find('{', in_.position());
    while (at < text_.size() - 1 && !std::string_view("{%#").contains(text_[at + 1]))
      at = text_.find('{', at + 1);
    return at < text_.size() - 1 ? at : text_.size();
  }

  // Adds the text before a tag and enters the tag. Gives its second character, or zero at the end.
  char TextUpTo(std::size_t tag, std::vector<Statement>& out) {
    std::string_view text = text_.substr(in_.position(), tag - in_.position());
    const bool trims = text_.substr(std::min(tag + 2, text_.size())).starts_with('-');
    if (trims) text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
    out.push_back({.offset = in_.position(), .text = text});
    if (tag == text_.size()) return 0;
    in_.MoveTo(tag + (trims ? 3 : 2));
    return text_[tag + 1];
  }

  void SkipBlanks() {
    in_.MoveTo(std::min(text_.size(), text_.find_first_not_of(kBlanks, in_.position())));
  }

  void Close(std::string_view closer = "%}") {
    const bool trims = in_.Take("-");
    in_.Expect(closer);
    if (trims) SkipBlanks();
  }

  void Tag(const std::string& word, std::size_t at, std::vector<std::string> known,
           std::vector<Statement>& out) {
    Statement statement{.offset = at};
    if (word == "raw") return Raw(at, out);
    if (word == "if") {
      If(statement);
    } else if (word == "for") {
      For(statement);
    } else if (word == "macro") {
      Macro(statement);
    } else if (word == "block") {
      NamedBlock(statement);
    } else if (word == "extends") {
      if (depth_ > 1) Refuse(at, "{% extends %} cannot stand within another statement");
      statement.kind = Statement::kExtends;
      statement.values.push_back(parser_.Expression());
    } else if (word == "set") {
      statement.kind = Statement::kSet;
      statement.names = parser_.Targets();
      in_.Expect("=");
      statement.values.push_back(parser_.Expressions());
    } else if (word == "include" || word == "import" || word == "from") {
      Load(word, statement);
    } else {
      known.insert(known.end(), {"if", "for", "set", "macro", "include", "import", "from",
                                 "extends", "block", "raw"});
      Refuse(at, Formatted("{{% {} %}} is not supported here", word), Suggest(word, known));
    }
    Close();
    out.push_back(std::move(statement));
  }

  void Raw(std::size_t at, std::vector<Statement>& out) {
    Close();
    for (std::size_t tag = in_.position(); (tag = text_.find("{%", tag)) != std::string_view::npos;
         tag += 2) {
      const std::size_t word = std::min(text_.size(), text_.find_first_not_of("- \t\n", tag + 2));
      if (!text_.substr(word).starts_with("endraw")) continue;
      TextUpTo(tag, out);
      in_.Expect("endraw");
      return Close();
    }
    Refuse(at, "this block has no {% endraw %}");
  }

  // Each of these leaves its last tag open.
  void If(Statement& statement) {
    statement.kind = Statement::kIf;
    statement.values.push_back(parser_.Expression());
    Close();
    const std::string end = Block(statement.body, {"elif", "else", "endif"}, statement.offset);
    if (end == "elif") {
      ++depth_;
      If(statement.otherwise.emplace_back(Statement{.offset = in_.position()}));
      --depth_;
    } else if (end == "else") {
      Close();
      Block(statement.otherwise, {"endif"}, statement.offset);
    }
  }

  void For(Statement& statement) {
    statement.kind = Statement::kFor;
    statement.names = parser_.Targets();
    in_.Expect("in");
    statement.values.push_back(parser_.Disjunction());
    if (in_.Take("if")) statement.values.push_back(parser_.Expression());
    Close();
    if (Block(statement.body, {"else", "endfor"}, statement.offset) == "endfor") return;
    Close();
    Block(statement.otherwise, {"endfor"}, statement.offset);
  }

  void Macro(Statement& statement) {
    statement.kind = Statement::kMacro;
    statement.names.push_back(in_.TakeName());
    in_.Expect("(");
    while (!in_.Sees(")")) {
      statement.names.push_back(in_.TakeName());
      if (in_.Sees("=") || !statement.values.empty()) {
        in_.Expect("=");
        statement.values.push_back(parser_.Expression());
      }
      if (!in_.Take(",")) break;
    }
    in_.Expect(")");
    Close();
    Block(statement.body, {"endmacro"}, statement.offset);
  }

  void NamedBlock(Statement& statement) {
    statement.kind = Statement::kBlock;
    const std::string& name = statement.names.emplace_back(in_.TakeName());
    if (!block_names_.insert(name).second) {
      Refuse(statement.offset, Formatted("the block {} is defined twice", name));
    }
    Close();
    Block(statement.body, {"endblock"}, statement.offset);
    in_.Take(name);
  }

  void Load(const std::string& word, Statement& statement) {
    statement.values.push_back(parser_.Expression());
    statement.kind = word == "include"  ? Statement::kInclude
                     : word == "import" ? Statement::kImport
                                        : Statement::kFromImport;
    if (word == "import") {
      in_.Expect("as");
      statement.names.push_back(in_.TakeName());
    } else if (word == "from") {
      in_.Expect("import");
      do {
        statement.names.push_back(in_.TakeName());
        statement.names.push_back(in_.Take("as") ? in_.TakeName() : statement.names.back());
      } while (in_.Take(","));
    }
    if (in_.Take("with")) in_.Expect("context");
  }

  std::string_view text_;
  expr::Scanner in_;
  expr::Parser parser_;
  std::size_t depth_ = 0;
  std::set<std::string> block_names_;
};

}  // namespace

std::vector<Statement> ParseTemplate(std::string_view text, std::size_t start,
                                     expr::Arena& constants) {
  std::vector<Statement> statements;
  if (!text.empty()) TemplateParser(text, start, constants).Block(statements, {}, 0);
  return statements;
}

}  // namespace joist::yaml
