find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
joist_library(dataflow USES joist_model joist_storage
  PRIVATE joist_portable joist_beam_messages absl::strings absl::time nlohmann_json::nlohmann_json
    re2::re2)
target_compile_options(joist_dataflow PRIVATE -Og)  # All of this runs once a job.
