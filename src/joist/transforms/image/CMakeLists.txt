find_package(absl CONFIG REQUIRED)
joist_library(image_transforms USES joist_model joist_image joist_storage
  PRIVATE joist_core absl::flat_hash_map absl::strings)
