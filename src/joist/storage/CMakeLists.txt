pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
joist_library(storage USES joist_base PRIVATE PkgConfig::curl)
