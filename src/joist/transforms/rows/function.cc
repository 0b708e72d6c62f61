#include "joist/transforms/rows/function.h"

#include "joist/base/format.h"
#include "joist/expr/types.h"
#include "joist/transforms/rows/json_schema.h"

namespace joist::rows {
namespace {

expr::Expression Compile(const YamlNode& node, bool callable, Schema schema) {
  if (node.is_list())
    node.Fail("an expression must be text", "put one that starts with [ in quotes");
  const bool is_bool = node.kind() == YamlNode::kBool;
  const std::string text = !is_bool ? node.AsString() : node.AsBool() ? "True" : "False";
  try {
    return callable ? expr::Expression::CompileCallable(text, schema)
                    : expr::Expression::Compile(text, schema);
  } catch (const SettingError& error) {
    node.Fail(error.message(), error.details().help, error.part().byte);
  }
}

}  // namespace

Function Function::Parse(const YamlNode& setting, Schema schema, const Row& config) {
  const std::string& language = config["language"].AsString();
  if (language != "python" && language != "generic") {
    throw SettingError({"language"}, Formatted("the language \"{}\" is not supported", language),
                       {.help = "write the expressions in python"});
  }
  if (!setting.is_map()) return {setting, Compile(setting, false, schema)};
  if (const YamlNode* path = setting.Find("path")) {
    path->Fail("a function cannot be loaded from a file", "write it as an expression or a lambda");
  }
  setting.AllowKeys({"expression", "callable", "output_type"});
  const YamlNode* callable = setting.Find("callable");
  if (callable != nullptr && setting.Find("expression") != nullptr) {
    callable->Fail("a function is an expression or a callable, not both");
  }
  Function function{setting, Compile(callable != nullptr ? *callable : setting.Get("expression"),
                                     callable != nullptr, schema)};
  if (const YamlNode* type = setting.Find("output_type"))
    function.declared = TypeOfJsonSchema(*type);
  return function;
}

FieldType Function::StoredType() const {
  const std::optional<FieldType> stored = expr::StoredType(type());
  if (stored) return *stored;
  setting.Fail("this gives values of several types, which no field can hold",
               "convert them, as with str(), or declare an output_type");
}

}  // namespace joist::rows
