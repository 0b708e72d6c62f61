pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
joist_library(base USES Threads::Threads PRIVATE PkgConfig::crypto)
target_compile_definitions(joist_base PRIVATE JOIST_VERSION="${PROJECT_VERSION}")
