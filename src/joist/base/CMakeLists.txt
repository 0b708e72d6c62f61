pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(inja CONFIG REQUIRED)
joist_library(base USES Threads::Threads PRIVATE PkgConfig::crypto pantor::inja yaml-cpp::yaml-cpp)
target_compile_definitions(joist_base PRIVATE JOIST_VERSION="${PROJECT_VERSION}")
# It runs once a job, and optimising its templates takes a minute.
set_source_files_properties(page.cc PROPERTIES COMPILE_OPTIONS -Og)
