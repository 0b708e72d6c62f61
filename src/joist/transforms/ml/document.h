#pragma once

// The JSON files that the ML steps store. Each names its kind and its version.

#include <string>
#include <string_view>

#include "joist/model/struct_schema.h"

namespace joist::ml {

struct DocumentKind {
  std::string_view name;
  int version = 0;  // The one written, and the latest that is read.
};

// Indented, and without nulls and empty lists. Numbers are read back exactly.
std::string ToDocument(DocumentKind kind, const Row& contents);

// Throws Error, naming the file, when it is damaged, of another kind or from a later release.
Row ReadDocument(DocumentKind kind, const std::string& path, Schema schema);

template <HasSchema T>
T ReadDocument(DocumentKind kind, const std::string& path) {
  return FromRow<T>(ReadDocument(kind, path, SchemaOf<T>()));
}

// Stores a whole file in one step, and makes its folder if need be.
void PublishFile(const std::string& path, std::string_view contents);

}  // namespace joist::ml
