find_package(absl CONFIG REQUIRED)
find_package(onnxruntime CONFIG REQUIRED)
pkg_check_modules(sorting REQUIRED IMPORTED_TARGET libhwy-contrib)
joist_library(ml USES joist_image_transforms joist_core
  PRIVATE joist_formats joist_rows absl::flat_hash_map absl::strings onnxruntime::onnxruntime
    PkgConfig::sorting)
