#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "joist/formats/csv_splitter.h"
#include "joist/formats/reader.h"

namespace joist::formats {

// How a delimited file is laid out.
struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::string> names;  // As written, without the empty ones at the end.
  std::size_t width = 0;          // How many fields a row may have, counting empty ones at the end.
  std::uint64_t data_offset = 0;  // Where the rows begin.
  std::int64_t title_lines = 0;   // Lines with text above the header.
  int matches = 0;                // How many wanted columns the header names.
  bool has_required = false;
};

// Takes as the header whichever of the first lines, cut at whichever separator, names the most
// wanted columns. The first line and the `expected` separator win a tie.
CsvLayout FindCsvLayout(const std::string& path, const ReadOptions& options, char expected);

// Text fields for a header. An empty name becomes "column_3", and a repeated one "url_2".
std::vector<Field> FieldsOfHeader(const std::vector<std::string>& names);

}  // namespace joist::formats
