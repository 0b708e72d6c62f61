#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "joist/expr/syntax.h"

namespace joist::yaml {

// A piece of a Jinja template.
struct Statement {
  enum Kind {
    kText,
    kPrint,
    kIf,   // `values` is the condition; an "elif" is the kIf in `otherwise`.
    kFor,  // `values` are the items and perhaps a filter.
    kSet,
    kMacro,  // `names` are its own, then its parameters; `values` are the last ones' defaults.
    kInclude,
    kImport,
    kFromImport,  // `names` are each name and its alias in turn.
    kExtends,
    kBlock,  // `names` is its own.
  };

  Kind kind = kText;
  std::size_t offset = 0;
  std::string_view text;
  std::vector<std::string> names;
  std::vector<expr::Node> values;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};

// Parses the text from `start` on. Throws SettingError with the byte at fault.
std::vector<Statement> ParseTemplate(std::string_view text, std::size_t start,
                                     expr::Arena& constants);

}  // namespace joist::yaml
