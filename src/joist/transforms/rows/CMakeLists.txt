find_package(absl CONFIG REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
joist_library(rows USES joist_core joist_expr joist_formats
  PRIVATE absl::flat_hash_map absl::time PkgConfig::re2)
