pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
find_package(yaml-cpp CONFIG REQUIRED)
joist_library(base USES Threads::Threads PRIVATE PkgConfig::crypto yaml-cpp::yaml-cpp)
target_compile_definitions(joist_base PRIVATE JOIST_VERSION="${PROJECT_VERSION}")
