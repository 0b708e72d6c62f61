find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
joist_library(dataset USES joist_formats joist_image_transforms
  PRIVATE joist_core joist_io joist_text absl::strings nlohmann_json::nlohmann_json simdjson::simdjson)

# These run once a job or a shard, and optimising their JSON templates takes minutes.
set_source_files_properties(images_job.cc job_record.cc output_folder.cc receipt.cc report.cc
  start_orders.cc summary.cc PROPERTIES COMPILE_OPTIONS -Og)
