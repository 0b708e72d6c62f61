pkg_check_modules(http REQUIRED IMPORTED_TARGET libcurl>=8.20 libssl libcrypto icu-uc)
pkg_check_modules(replies REQUIRED IMPORTED_TARGET simdjson zlib)
find_package(absl CONFIG REQUIRED)
find_package(Crc32c CONFIG REQUIRED)
find_package(google_cloud_cpp_storage CONFIG REQUIRED)
joist_library(storage USES joist_base
  PRIVATE PkgConfig::http PkgConfig::replies google-cloud-cpp::storage Crc32c::crc32c
  absl::crc32c absl::strings absl::time)
