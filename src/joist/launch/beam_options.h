#pragma once

#include <array>
#include <string_view>

namespace joist {

// One of Beam's options that every pipeline takes, and PipelineOptions::Find gives.
struct BeamOption {
  enum Kind { kText, kCount, kSwitch };

  // Beam Python's name, then any others, between spaces. Letter case, "-" and "_" do not count.
  std::string_view names;
  Kind kind = kText;
};

inline constexpr auto kBeamOptions = std::to_array<BeamOption>({
    // Portable runners.
    {"job_endpoint endpoint"},
    {"artifact_endpoint"},
    {"job_name"},
    {"environment_type default_environment_type"},
    {"environment_config default_environment_config"},
    {"sdk_container_image worker_harness_container_image"},
    {"parallelism", BeamOption::kCount},
    {"streaming", BeamOption::kSwitch},
});

}  // namespace joist
