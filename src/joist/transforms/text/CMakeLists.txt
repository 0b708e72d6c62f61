pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
joist_library(text USES joist_model PRIVATE joist_core PkgConfig::icu)
