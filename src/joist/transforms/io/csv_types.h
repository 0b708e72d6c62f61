#pragma once

#include <map>
#include <string>

#include "joist/transforms/io/row_read.h"

namespace joist {

// Tells each column of CSV files as integer, number, boolean or string, from their first 16 MB.
// A column is text if a number would not be the same value, as 007 and very long ids would not.
std::map<std::string, std::string> InferCsvTypes(const std::string& pattern,
                                                 const ReadRowsOptions& options);

}  // namespace joist
