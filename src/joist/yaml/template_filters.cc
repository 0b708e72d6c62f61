#include "joist/yaml/template_filters.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/yaml.h"
#include "joist/expr/effort.h"
#include "joist/expr/text.h"

namespace joist::yaml {
namespace {

using expr::Str;

// One use of a filter or a test.
struct Use {
  Datum value() const { return arguments[0]; }
  Datum Argument(std::size_t position, std::string_view keyword, Datum fallback) const {
    const Datum* given = ArgumentOf(call, arguments, position, keyword);
    return given != nullptr ? *given : fallback;
  }
  Datum Python(std::string_view name, std::initializer_list<Datum> given) const {
    return expr::FindFunction(name)->Call(given, arena);
  }
  Datum Text() const { return arena.Keep(Str(value())); }

  const expr::Node& call;
  expr::Arguments arguments;
  expr::Arena& arena;
};

struct Filter {
  Datum (*apply)(const Use&);
  std::vector<std::string> parameters;  // After the value.
};

std::string Json(Datum value) {
  std::string json;
  if (value.is_text()) return AppendQuoted(value.text(), json), json;
  if (value.is_none()) return "null";
  if (value.kind == Datum::kBool) return expr::Truth(value) ? "true" : "false";
  if (!value.is_sequence() && value.kind != Datum::kDict) return expr::Repr(value);
  const expr::Descent descent;
  std::vector<std::string> parts;
  for (std::size_t i = 0, bytes = 0; i < value.size; ++i) {
    std::string part = Json(value.items()[i]);
    if (value.kind == Datum::kDict) part += ": " + Json(value.items()[++i]);
    expr::Effort::Spend(part.size());
    expr::Arena::CheckSize(bytes += sizeof(std::string) + part.size());
    parts.push_back(std::move(part));
  }
  if (value.kind == Datum::kDict) std::ranges::sort(parts);
  for (const std::string& part : parts) json += (json.empty() ? "" : ", ") + part;
  return value.kind == Datum::kDict ? '{' + json + '}' : '[' + json + ']';
}

Datum Default(const Use& use) {
  const bool missing = use.value().kind == Datum::kUndefined ||
                       (expr::Truth(use.Argument(2, "boolean", {})) && !expr::Truth(use.value()));
  return missing ? use.Argument(1, "default_value", Datum::Text("")) : use.value();
}

Datum Join(const Use& use) {
  std::vector<Datum> parts;
  for (const Datum item : expr::Iterate(use.value(), use.arena))
    parts.push_back(use.arena.Keep(Str(item)));
  return use.Python(".join",
                    {use.Argument(1, "d", Datum::Text("")), Datum::Items(Datum::kList, parts)});
}

Datum Indent(const Use& use) {
  Datum indent = use.Argument(1, "width", Datum::Int(4));
  if (!indent.is_text())
    indent = expr::Binary(expr::Op::kMultiply, Datum::Text(" "), indent, use.arena);
  const bool blanks = expr::Truth(use.Argument(3, "blank", {}));
  std::string out(expr::Truth(use.Argument(2, "first", {})) ? indent.text() : "");
  for (const auto [number, line] :
       std::views::split(use.Text().text(), '\n') | std::views::enumerate) {
    if (number > 0) out.append("\n").append(blanks || !line.empty() ? indent.text() : "");
    expr::Arena::CheckSize(out.append_range(line).size());
  }
  return use.arena.Keep(out);
}

// Jinja gives the default for what is not a number.
template <bool kWhole>
Datum Number(const Use& use) {
  if (use.value().kind == Datum::kUndefined) expr::RaiseType(use.value(), "");
  for (const bool by_float : {false, true}) {
    try {
      const Datum value = by_float ? use.Python("float", {use.value()}) : use.value();
      return use.Python(kWhole ? "int" : "float", {value});
    } catch (const expr::Fault& fault) {
      if (fault.type == "OverflowError") throw;
    }
  }
  return use.Argument(1, "default", kWhole ? Datum::Int(0) : Datum::Float(0));
}

Datum Replace(const Use& use) {
  return use.Python(".replace", {use.Text(), use.Argument(1, "old", {}), use.Argument(2, "new", {}),
                                 use.Argument(3, "count", Datum::Int(-1))});
}

template <Datum::Kind... kKinds>
Datum Is(const Use& use) {
  return Datum::Bool(((use.value().kind == kKinds) || ...));
}

const std::map<std::string, Filter>& Filters() {
  using U = const Use&;
  static const std::map<std::string, Filter> filters = {
      {"|abs", {[](U u) { return u.Python("abs", {u.value()}); }}},
      {"|capitalize", {[](U u) { return u.Python(".capitalize", {u.Text()}); }}},
      {"|d", {Default, {"default_value", "boolean"}}},
      {"|default", {Default, {"default_value", "boolean"}}},
      {"|first", {[](U u) { return expr::Index(u.Python("list", {u.value()}), Datum::Int(0)); }}},
      {"|float", {Number<false>, {"default"}}},
      {"|indent", {Indent, {"width", "first", "blank"}}},
      {"|int", {Number<true>, {"default"}}},
      {"|join", {Join, {"d"}}},
      {"|last", {[](U u) { return expr::Index(u.Python("list", {u.value()}), Datum::Int(-1)); }}},
      {"|length", {[](U u) { return u.Python("len", {u.value()}); }}},
      {"|list", {[](U u) { return u.Python("list", {u.value()}); }}},
      {"|lower", {[](U u) { return u.Python(".lower", {u.Text()}); }}},
      {"|replace", {Replace, {"old", "new", "count"}}},
      {"|round",
       {[](U u) {
          return u.Python("round", {u.value(), u.Argument(1, "precision", Datum::Int(0))});
        },
        {"precision"}}},
      {"|string", {[](U u) { return u.Text(); }}},
      {"|tojson", {[](U u) { return u.arena.Keep(Json(u.value())); }}},
      {"|trim", {[](U u) { return u.Python(".strip", {u.Text()}); }}},
      {"|upper", {[](U u) { return u.Python(".upper", {u.Text()}); }}},
      {"?defined", {[](U u) { return Datum::Bool(u.value().kind != Datum::kUndefined); }}},
      {"?mapping", {Is<Datum::kDict>}},
      {"?none", {Is<Datum::kNone>}},
      {"?number", {Is<Datum::kBool, Datum::kInt, Datum::kFloat>}},
      {"?string", {Is<Datum::kStr>}},
      {"?undefined", {Is<Datum::kUndefined>}},
  };
  return filters;
}

[[noreturn]] void RaiseUnknown(const std::string& name) {
  std::vector<std::string> known =
      name[0] == '.' ? expr::FunctionNames(".") : std::vector<std::string>();
  for (const std::string& other : std::views::keys(Filters())) {
    if (other[0] == name[0]) known.push_back(other.substr(1));
  }
  if (known.empty()) expr::Raise("UndefinedError", Formatted("'{}' is undefined", name));
  const std::string bare = name.substr(1);
  expr::Raise("TemplateError", Formatted("the {} \"{}\" is not supported; {}",
                                         name[0] == '|'   ? "filter"
                                         : name[0] == '?' ? "test"
                                                          : "method",
                                         bare, Suggest(bare, known)));
}

}  // namespace

const Datum* ArgumentOf(const expr::Node& call, expr::Arguments arguments, std::size_t position,
                        std::string_view keyword) {
  const std::size_t positional = arguments.size() - call.names.size();
  if (position < positional) return &arguments[position];
  const auto named = std::ranges::find(call.names, keyword);
  return named == call.names.end() ? nullptr
                                   : &arguments[positional + (named - call.names.begin())];
}

Datum CallInTemplate(const expr::Node& call, expr::Arguments arguments, expr::Arena& arena) {
  if (call.name == "~") return arena.Keep(Str(arguments[0]) + Str(arguments[1]));
  if (const auto filter = Filters().find(call.name); filter != Filters().end()) {
    const std::vector<std::string>& parameters = filter->second.parameters;
    const auto known = [&](const std::string& name) {
      return std::ranges::contains(parameters, name);
    };
    if (arguments.size() > parameters.size() + 1 || !std::ranges::all_of(call.names, known)) {
      expr::Raise("TypeError",
                  Formatted("these arguments of {} are not supported", call.name.substr(1)));
    }
    return filter->second.apply({call, arguments, arena});
  }
  const expr::Function* function = expr::FindFunction(call.name);
  if (function == nullptr || (call.name[0] != '.' && call.name != "range")) RaiseUnknown(call.name);
  function->CheckCount(arguments.size(), call.names);
  return function->Call(arguments, arena);
}

}  // namespace joist::yaml
