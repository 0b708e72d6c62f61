pkg_check_modules(http REQUIRED IMPORTED_TARGET libcurl>=8.20 libssl libcrypto icu-uc)
find_package(absl CONFIG REQUIRED)
joist_library(storage USES joist_base PRIVATE PkgConfig::http absl::strings)
