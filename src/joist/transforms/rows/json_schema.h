#pragma once

#include <memory>
#include <optional>
#include <string>

#include "joist/base/yaml.h"
#include "joist/model/column_batch.h"

namespace joist::rows {

// The type that a JSON schema describes. A bare name, such as "integer", stands for {type: NAME}.
FieldType TypeOfJsonSchema(const YamlNode& schema);

// A JSON schema without references. Immutable, and cheap to copy.
class JsonSchema {
 public:
  // Refuses a keyword that it does not know, rather than letting values pass unchecked.
  explicit JsonSchema(const YamlNode& schema);

  // Why a value does not conform. A row's null fields count as absent.
  std::optional<std::string> Violation(Datum value) const;

 private:
  struct Rules;

  std::shared_ptr<const Rules> rules_;
};

}  // namespace joist::rows
