pkg_check_modules(records REQUIRED IMPORTED_TARGET
  simdjson parquet arrow libarchive libdeflate zlib libzstd icu-uc)
find_package(absl CONFIG REQUIRED)
find_package(Snappy CONFIG REQUIRED)
# Each format is in object files of its own, so a program loads only the libraries that it calls.
joist_library(formats USES joist_model joist_storage
  PRIVATE PkgConfig::records Snappy::snappy absl::crc32c absl::strings)
