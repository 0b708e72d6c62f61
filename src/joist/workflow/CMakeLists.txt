find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
joist_library(workflow USES joist_storage
  PRIVATE absl::strings absl::time nlohmann_json::nlohmann_json PkgConfig::sqlite)
# A task's time goes to system calls, and optimising the JSON templates takes minutes.
target_compile_options(joist_workflow PRIVATE -Og)
