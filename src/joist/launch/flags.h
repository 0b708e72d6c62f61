#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "joist/model/options.h"

namespace joist {

// Reads the options that every pipeline takes into `options`, and returns the other arguments in
// order. A name may be spelled with "-", "_" or in camelCase. Throws UsageError.
std::vector<std::string> ParsePipelineOptions(std::vector<std::string> arguments,
                                              PipelineOptions& options);

// The names of those options.
std::vector<std::string> PipelineOptionNames();

// Those options, a line each, for --help.
std::string_view PipelineOptionsHelp();

// Whether a runner, or a person, is starting this program as a worker: the first argument is
// "worker", or the arguments are those of Beam's boot contract.
bool IsWorkerCommand(const std::vector<std::string>& arguments);

}  // namespace joist
