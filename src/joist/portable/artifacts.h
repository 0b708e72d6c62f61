#pragma once

// A user's program goes to its workers as one of Beam's artifacts.

#include <functional>
#include <string>
#include <string_view>

#include "joist/portable/rpc.h"

namespace joist::portable {

// The path of the running program.
std::string ThisProgram();

// Reads a local file. Throws Error.
void ForEachBlockOf(const std::string& path, const std::function<void(std::string_view)>& visit);

// Answers a job service that asks for the pipeline's artifacts, and gives it no other file.
void StageArtifacts(const Channel& service, const std::string& token, const pb::Pipeline& pipeline);

}  // namespace joist::portable
