find_package(absl CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
joist_library(components USES joist_image_transforms
  PRIVATE joist_dataset joist_io joist_text absl::flat_hash_map absl::strings simdjson::simdjson)
