// Python's expressions, Jinja's templates, and what Joist builds from yaml-cpp's events.

#include <array>
#include <optional>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/expression.h"
#include "joist/expr/functions.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"
#include "joist/yaml/template.h"
#include "joist/yaml/template_syntax.h"
#include "tests/fuzz/fuzz.h"

namespace joist::fuzz {
namespace {

using namespace expr;

constexpr const char* kCases = "tests/interop/beam_yaml/cases";
// Far below the product's limit, so that whatever is slow is work that goes uncounted.
constexpr std::int64_t kSteps = 20'000;

const YamlNode& Values() {
  static const YamlNode values = YamlNode::Parse({.text = R"(
    - {i: 3, f: 0.5, b: true, s: "a b,É", v: [2, 1], w: [x, ""], r: {x: 1, y: p}, n: null}
    - {i: -9223372036854775808, f: .nan, b: false, s: "", v: [], w: [ß], r: {x: 0, y: q}, n: 1}
    - {i: 0, f: -1.0e+300, b: true, s: " 12\n", v: [0], w: [], r: {x: -1, y: ""}, n: 70})"});
  return values;
}

std::vector<Row> MakeRows() {
  Arena arena;
  const Datum all = FromYaml(Values(), arena);
  std::vector<Row> rows;
  for (const Datum item : all.items()) {
    Value row;
    Store(item, *StoredType(ItemType(TypeOf(all))), row);
    rows.push_back(row.AsRow());
  }
  return rows;
}

// The repr of what `run` gives, or what it raises.
std::string Outcome(const auto& run) {
  const Effort effort(kSteps);
  try {
    return Repr(run());
  } catch (const Fault& fault) {
    Require(!fault.type.empty() && !fault.message.empty(), "a fault says why", fault.type);
    return "!" + fault.type;
  }
}

// A column at a time is the fast path, and a row at a time its twin.
void CompareBothWays(const Expression& expression, const Row& row) {
  std::vector<Datum> values(row.size());
  std::vector<const Datum*> columns(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    values[i] = Datum::Of(row[i], row.schema()[i].type);
    columns[i] = &values[i];
  }
  Evaluator evaluator(expression);
  const std::string alone = Outcome([&] { return evaluator.Run(row); });
  const std::string batched =
      Outcome([&] { return evaluator.Run({columns, ColumnBatch::FirstRows(1)})[0]; });
  Require(alone == batched || alone == "!TimeoutError" || batched == "!TimeoutError",
          "columns give what rows give", alone + "\n" + batched);
  if (const std::optional<FieldType> type = StoredType(expression.type())) {
    Outcome([&] {
      Value stored;
      Store(evaluator.Run(row), *type, stored);
      return Datum();
    });
  }
}

const Target kExpression(
    "expression",
    [](std::string_view input) {
      static const std::vector<Row> rows = MakeRows();
      const bool callable = input.contains("lambda") || input.contains("def ");
      std::optional<Expression> expression;
      try {
        expression =
            (callable ? Expression::CompileCallable : Expression::Compile)(input, rows[0].schema());
      } catch (const SettingError& error) {
        Require(error.part().byte.value_or(-1) <= input.size(), "an error names a byte",
                error.what());
        return RequireClear(error);
      }
      for (const Row& row : rows) CompareBothWays(*expression, row);
    },
    [] {
      Inputs seeds = {
          "i * 2 + f // 3 - -i ** 2 % 7 << 1 | ~0x1_f",
          "0 <= i < 5 and not b or n is None and s != 'x'",
          "s[1:-1:2] + w[0] * 3 if r.x in {1, 2} else r.y",
          R"(f'{i:>+09,d} {s!r:^8} {f:.2%}' '\n\x41\u00e9' r'\d')",
          "[(a, c) for a in v if a for k, c in enumerate(zip(w, s))]",
          "{k: [1.5e3, None] * 9 for k in range(9)}.get(i, b'a')",
          "{'a': (1, s), 'b': {(i, b): v}}['b'] == {}",
          "sorted(set(w + s.split(sep=',')), reverse=True)",
          "'{0:x} {1}'.format(i, round(f, -2)).replace('', s, 9)",
          "[[0] * 99] * 99 < [v * 9] * 9",
          "lambda row: beam.Row(a=row.i, all=row, c=math.pi)",
          "import math\ndef f(row):\n  return any(x > 1 for x in row.v)  # all",
      };
      for (const std::string& name : FunctionNames("")) seeds.push_back(name + "(v)");
      for (const std::string& name : FunctionNames("math."))
        seeds.push_back("math." + name + "(f)");
      for (const std::string& name : FunctionNames(".")) {
        seeds.push_back(
            Formatted("s.{}({})", name, FindFunction("." + name)->Parameter(1) ? "r.y" : ""));
      }
      return seeds;
    });

const Target kTemplate(
    "template",
    [](std::string_view input) {
      std::string text(input);
      std::erase(text, '\r');
      const Effort effort(kSteps);
      // What could open a file or a bucket is only parsed.
      const bool loads =
          text.contains("include") || text.contains("import") || text.contains("extends");
      try {
        if (Arena constants; loads) {
          yaml::ParseTemplate(text, 0, constants);
        } else {
          yaml::Render({"file", std::string(input)}, {Values().items()[0]}, "");
        }
      } catch (const UsageError& error) {
        RequireClear(error, loads ? "" : "file:");
      }
    },
    [] {
      Inputs seeds = FilesIn(kCases, "macros");
      seeds.append_range(Inputs{
          seeds[0] + "{{ log('a') }}{{ log(source=s, name=i ~ 'b') }}",
          "#\n{% for k, x in r.items() if x -%}\n{{ loop.index }}{% else %}n{% endfor %}",
          "{% set a, c = v %}{% if a is none %}1{% elif z is not defined %}{{ w[0] }}{% endif %}",
          "{# note -#} {% raw %}{{{% endraw %}",
          "{{ {'a': [r, (f, b)] * 9} | tojson | indent(2, true) }}",
          "{{ z | default(s, true) | trim | replace('a', 'b') | int + v | first | abs ** 2 }}",
          "{{ range(9) | list | join(s) | upper if f | round(1) | float else w | last | length }}",
          "{% block a %}{% block b %}{{ super() }}{% endblock %}{% endblock a %}",
          "{% import 'a' as a %}{% from 'a' import b as c with context %}{% include s %}",
      });
      return seeds;
    });

const Target kYaml(
    "yaml",
    [](std::string_view input) {
      std::vector<YamlNode> documents;
      try {
        documents = YamlNode::ParseAll({"file", std::string(input)});
      } catch (const UsageError& error) {
        return RequireClear(error, "file");
      }
      // A setting reaches its transform as JSON.
      for (const YamlNode& document : documents) {
        const std::string json = document.ToJson();
        const std::string again = YamlNode::Parse({.text = json, .is_setting = true}).ToJson();
        Require(again == json, "a value survives as a setting", again);
      }
    },
    [] {
      Inputs seeds = FilesIn(kCases, ".yaml");
      seeds.emplace_back(
          "a: &x {p: !!float 1, q: [0x1f, -1_0, .inf, ~, \"\\u00e9\"]}\nb: {<<: *x}\n--- >\n c\n");
      return seeds;
    });

}  // namespace
}  // namespace joist::fuzz
