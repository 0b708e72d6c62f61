#include "joist/yaml/template.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <map>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/evaluate.h"
#include "joist/expr/text.h"
#include "joist/expr/values.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/yaml/template_filters.h"
#include "joist/yaml/template_syntax.h"

namespace joist::yaml {
namespace {

using expr::Raise;

constexpr std::size_t kDeepestCall = 50;
// What a statement counts against the arena's limit, which so bounds loops to about a million
// turns.
constexpr std::size_t kStatementCost = 128;

struct File {
  std::string Origin(std::size_t offset) const {
    const auto line =
        static_cast<std::size_t>(std::ranges::lower_bound(line_ends, offset) - line_ends.begin());
    return line < source.origins.size() ? source.origins[line]
                                        : Formatted("{}:{}", source.name, line + 1);
  }

  void FindBlocks(const std::vector<Statement>& among) {
    for (const Statement& statement : among) {
      if (statement.kind == Statement::kBlock) blocks.push_back(&statement);
      FindBlocks(statement.body);
      FindBlocks(statement.otherwise);
    }
  }

  YamlSource source;
  std::vector<std::size_t> line_ends;
  std::vector<Statement> statements;
  std::vector<const Statement*> blocks;  // At any depth.
};

struct Names;

// A value, a macro with the file and names that it was defined in, or the names of an imported
// file.
struct Binding {
  Datum value;
  const Statement* macro = nullptr;
  const File* file = nullptr;
  Names* names = nullptr;
};

struct Names {
  const Binding* Find(std::string_view name) const {
    const auto found = own.find(name);
    return found != own.end() ? &found->second : outer != nullptr ? outer->Find(name) : nullptr;
  }

  const Names* outer = nullptr;
  std::map<std::string, Binding, std::less<>> own;
};

// What the files of one line of {% extends %} share.
struct Family {
  struct Block {
    const File* file;
    const Statement* statement;
  };

  Names* names;
  std::map<std::string, std::vector<Block>> blocks;  // By name, the youngest file's first.
  const File* parent = nullptr;       // Once the running file has named one, it writes no more.
  std::span<const Block> overridden;  // By the running block, for super().
};

// Beam drops the comments that a file starts with before Jinja sees them.
std::size_t PastLeadingComments(std::string_view text) {
  for (std::size_t line = 0;;) {
    const std::size_t first = text.find_first_not_of(" \t\r", line);
    if (first == std::string_view::npos || (text[first] != '#' && text[first] != '\n')) return line;
    line = std::min(text.size() - 1, text.find('\n', first)) + 1;
  }
}

std::string HelpFor(const expr::Fault& fault) {
  if (fault.type != "UndefinedError") return "";
  if (fault.message.starts_with("'datetime'")) {
    return "Joist lacks that module: write {{ day }}, and pass --jinja-variable-flags day --day "
           "\"$(date +%F)\"";
  }
  return R"(give variables with --jinja-variables '{"NAME": VALUE}')";
}

class Renderer final : expr::Environment {
 public:
  Renderer(const Variables& variables, std::string folder) : folder_(std::move(folder)) {
    for (const YamlNode& map : variables) {
      for (const auto& entry : map.entries())
        given_.own[entry.name()] = {expr::FromYaml(entry.value, arena_)};
    }
  }

  YamlSource Run(YamlSource source) && {
    const File& file = Parse(std::move(source));
    result_ = {.name = file.source.name, .origins = {file.Origin(0)}};
    const expr::Effort effort;
    RenderFile(file, NewNames(&given_));
    return std::move(result_);
  }

 private:
  [[noreturn]] static void Fail(const File& file, std::size_t offset, std::string message,
                                std::string help) {
    const std::size_t column =
        offset - std::string_view(file.source.text).substr(0, offset).rfind('\n');
    throw UsageError(std::move(message), {.at = Formatted("{}:{}", file.Origin(offset), column),
                                          .help = std::move(help)});
  }

  const File& Parse(YamlSource source) {
    File& file = files_.emplace_back(std::move(source));
    std::string& text = file.source.text;
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (text.contains('\n')) std::erase(text, '\r');
    std::ranges::replace(text, '\r', '\n');
    if (text.ends_with('\n')) text.pop_back();
    for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos;)
      file.line_ends.push_back(at++);
    try {
      file.statements = ParseTemplate(text, PastLeadingComments(text), arena_);
      file.FindBlocks(file.statements);
    } catch (const SettingError& error) {
      Fail(file, error.part().byte.value_or(0), "in the template, " + error.message(),
           error.details().help);
    }
    return file;
  }

  const File& Load(Datum name) {
    const File& file = Locate(expr::Str(name));
    arena_.Charge(kStatementCost * file.blocks.size());
    return file;
  }

  const File& Locate(const std::string& given) {
    const bool relative = storage::Scheme(given).empty() && !given.starts_with('/');
    for (const std::string& path : {relative ? storage::JoinPath(folder_, given) : given, given}) {
      const auto known =
          std::ranges::find(files_, path, [](const File& file) { return file.source.name; });
      if (known != files_.end() && known->source.origins.empty()) return *known;
      if (storage::FileSystemFor(path).Stat(path)) return Parse(ReadSource(path));
    }
    Raise("TemplateNotFound", Formatted("there is no template {}, in {}the working folder", given,
                                        folder_.empty() ? "" : folder_ + " or "));
  }

  Names& NewNames(const Names* outer) { return all_names_.emplace_back(outer); }

  void Deepen() {
    if (++depth_ > kDeepestCall)
      Raise("RecursionError", Formatted("templates nest deeper than {} levels", kDeepestCall));
  }

  void Enter(const File& file, Names& names, const std::vector<Statement>& statements) {
    Deepen();
    const auto outer = std::pair(std::exchange(file_, &file), std::exchange(names_, &names));
    Execute(statements);
    std::tie(file_, names_) = outer;
    --depth_;
  }

  // Runs a file, and then each that it extends.
  void RenderFile(const File& first, Names& names) {
    Family family{&names};
    Family* const outer = std::exchange(family_, &family);
    std::size_t count = 0;
    for (const File* file = &first; file != nullptr; file = std::exchange(family.parent, nullptr)) {
      if (++count > kDeepestCall) {
        Fail(*file, 0, Formatted("templates extend each other deeper than {} levels", kDeepestCall),
             "");
      }
      for (const Statement* block : file->blocks) {
        family.blocks[block->names[0]].push_back({file, block});
      }
      Enter(*file, names, file->statements);
    }
    family_ = outer;
  }

  void RenderBlock(std::span<const Family::Block> versions) {
    const auto outer = std::exchange(family_->overridden, versions.subspan(1));
    Enter(*versions[0].file, NewNames(family_->names), versions[0].statement->body);
    family_->overridden = outer;
  }

  bool Silent() const { return family_->parent != nullptr; }

  // Gives what `render` writes, instead of adding it to the result.
  Datum Capture(const std::function<void()>& render) {
    YamlSource outer = std::exchange(result_, {.origins = {""}});
    const bool was_blank = line_is_blank_;
    const File* const parent = std::exchange(family_->parent, nullptr);
    render();
    family_->parent = parent;
    line_is_blank_ = was_blank;
    return arena_.Keep(std::exchange(result_, std::move(outer)).text);
  }

  // A line of the result comes from where its first character that is not blank does.
  void Write(std::string_view text, std::size_t offset, bool literal) {
    if (result_.text.size() + text.size() > YamlNode::kMostBytes) {
      Raise("MemoryError", "the template gives more than " + FormatBytes(YamlNode::kMostBytes));
    }
    for (const char c : text) {
      if (c == '\n') {
        arena_.Charge(sizeof(std::string) + result_.origins.back().size());
        result_.origins.push_back(result_.origins.back());
      } else if (c != ' ' && std::exchange(line_is_blank_, false)) {
        result_.origins.back() = file_->Origin(offset);
      }
      line_is_blank_ = line_is_blank_ || c == '\n';
      offset += literal ? 1 : 0;
    }
    result_.text += text;
  }

  void Execute(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      const File& file = *file_;
      try {
        arena_.Charge(kStatementCost);
        Execute(statement);
      } catch (const expr::Fault& fault) {
        Fail(file, statement.values.empty() ? statement.offset : statement.values[0].offset,
             "in the template, " + fault.message, HelpFor(fault));
      }
    }
  }

  void Execute(const Statement& statement) {
    switch (statement.kind) {
      case Statement::kText:
        if (Silent()) return;
        return Write(statement.text, statement.offset, /*literal=*/true);
      case Statement::kPrint:
        if (Silent()) return;
        return Write(expr::Str(Evaluate(statement.values[0])), statement.offset, /*literal=*/false);
      case Statement::kIf:
        return Execute(expr::Truth(Evaluate(statement.values[0])) ? statement.body
                                                                  : statement.otherwise);
      case Statement::kFor:
        return Loop(statement);
      case Statement::kSet:
        return Assign(statement.names, Evaluate(statement.values[0]), *names_);
      case Statement::kMacro:
        names_->own[statement.names[0]] = {.macro = &statement, .file = file_, .names = names_};
        return;
      case Statement::kInclude: {
        const File& file = Load(Evaluate(statement.values[0]));
        return RenderFile(file, NewNames(names_));
      }
      case Statement::kExtends:
        if (family_->parent != nullptr) Raise("TemplateError", "a template extends only one other");
        family_->parent = &Load(Evaluate(statement.values[0]));
        return;
      case Statement::kBlock: {
        const auto found = family_->blocks.find(statement.names[0]);
        if (found == family_->blocks.end()) Raise("TemplateError", "a block cannot stand here");
        if (family_->parent == nullptr) RenderBlock(found->second);
        return;
      }
      default:
        return Import(statement);
    }
  }

  Datum Evaluate(const expr::Node& node) {
    expr::Frame frame{.arena = arena_, .environment = this};
    return expr::Evaluate(node, frame);
  }

  void Assign(const std::vector<std::string>& targets, Datum value, Names& names) {
    const expr::Arguments values = expr::Unpack(value, targets.size(), arena_);
    arena_.Charge((targets.size() - 1) * kStatementCost);
    for (std::size_t i = 0; i < targets.size(); ++i) names.own[targets[i]] = {values[i]};
  }

  void Loop(const Statement& loop) {
    const expr::Arguments all = expr::Iterate(Evaluate(loop.values[0]), arena_);
    Names& inner = NewNames(names_);
    Names* const outer = std::exchange(names_, &inner);
    std::vector<Datum> items;
    for (const Datum item : all) {
      arena_.Charge(kStatementCost);
      Assign(loop.names, item, inner);
      if (loop.values.size() == 1 || expr::Truth(Evaluate(loop.values[1]))) items.push_back(item);
    }
    for (std::int64_t i = 0; i < std::ssize(items); ++i) {
      const std::array state = {Datum::Text("index"),  Datum::Int(i + 1),
                                Datum::Text("index0"), Datum::Int(i),
                                Datum::Text("first"),  Datum::Bool(i == 0),
                                Datum::Text("last"),   Datum::Bool(i + 1 == std::ssize(items)),
                                Datum::Text("length"), Datum::Int(std::ssize(items))};
      inner.own = {{"loop", {arena_.Keep(Datum::kDict, state)}}};
      Assign(loop.names, items[i], inner);
      Execute(loop.body);
    }
    names_ = outer;
    if (items.empty()) Execute(loop.otherwise);
  }

  void Import(const Statement& statement) {
    const File& file = Load(Evaluate(statement.values[0]));
    Names& module = NewNames(names_);
    Capture([&] { RenderFile(file, module); });
    if (statement.kind == Statement::kImport) {
      std::vector<Datum> items;
      for (const auto& [name, binding] : module.own)
        items.append_range(std::array{Datum::Text(name), binding.value});
      names_->own[statement.names[0]] = {.value = arena_.Keep(Datum::kDict, items),
                                         .names = &module};
      return;
    }
    for (std::size_t i = 0; i < statement.names.size(); i += 2) {
      const auto found = module.own.find(statement.names[i]);
      if (found == module.own.end())
        Raise("ImportError", Formatted("{} has no '{}'", file.source.name, statement.names[i]));
      names_->own[statement.names[i + 1]] = found->second;
    }
  }

  Datum Find(std::string_view name) override {
    const Binding* binding = names_->Find(name);
    if (binding != nullptr && binding->macro == nullptr) return binding->value;
    return arena_.Keep(Formatted("'{}' is undefined", name), Datum::kUndefined);
  }

  Datum Call(const expr::Node& call, expr::Arguments arguments) override {
    if (call.name == "super" && !family_->overridden.empty()) {
      return Capture([&] { RenderBlock(family_->overridden); });
    }
    const Binding* callee = names_->Find(call.name);
    if (call.name.starts_with('.') && call.children[0].kind == expr::Node::kName) {
      const Binding* module = names_->Find(call.children[0].name);
      if (module != nullptr && module->names != nullptr)
        callee = module->names->Find(call.name.substr(1));
    }
    if (callee == nullptr || callee->macro == nullptr)
      return CallInTemplate(call, arguments, arena_);
    return CallMacro(Binding(*callee), call, arguments.subspan(call.name.starts_with('.') ? 1 : 0));
  }

  Datum CallMacro(const Binding& callee, const expr::Node& call, expr::Arguments arguments) {
    const Statement& macro = *callee.macro;
    const auto parameters = std::span(macro.names).subspan(1);
    Names& names = NewNames(callee.names);
    Names* const outer = std::exchange(names_, &names);
    std::size_t used = 0;
    arena_.Charge(parameters.size() * kStatementCost);
    Deepen();  // A default may call the macro.
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::size_t left = parameters.size() - i;
      const Datum* given = ArgumentOf(call, arguments, i, parameters[i]);
      used += given != nullptr ? 1 : 0;
      names.own[parameters[i]] = {
          given != nullptr ? *given
          : left <= macro.values.size()
              ? Evaluate(macro.values[macro.values.size() - left])
              : arena_.Keep(Formatted("'{}' is not given", parameters[i]), Datum::kUndefined)};
    }
    --depth_;
    names_ = outer;
    if (used < arguments.size())
      Raise("TypeError", Formatted("{} does not take these arguments", macro.names[0]));
    return Capture([&] { Enter(*callee.file, names, macro.body); });
  }

  std::string folder_;
  expr::Arena arena_;
  std::deque<File> files_;
  std::deque<Names> all_names_;
  Names given_;
  const File* file_ = nullptr;
  Names* names_ = nullptr;
  Family* family_ = nullptr;
  std::size_t depth_ = 0;
  YamlSource result_;
  bool line_is_blank_ = true;
};

}  // namespace

YamlSource Render(YamlSource source, const Variables& variables, const std::string& folder) {
  const auto has = [&](const char* opener) { return source.text.contains(opener); };
  if (!has("{{") && !has("{%") && !has("{#")) return source;
  return Renderer(variables, folder).Run(std::move(source));
}

YamlSource ReadSource(const std::string& path) {
  const auto info = storage::FileSystemFor(path).Stat(path);
  if (!info) throw UsageError("there is no file " + path);
  if (info->is_folder) throw UsageError(path + " is a folder, not a file");
  if (info->size > YamlNode::kMostBytes) {
    throw UsageError(Formatted("{} is larger than {}", path, FormatBytes(YamlNode::kMostBytes)));
  }
  return {path, storage::ReadFile(path)};
}

}  // namespace joist::yaml
