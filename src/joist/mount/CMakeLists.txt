pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3>=3.18)
find_package(absl CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
joist_library(mount USES joist_storage
  PRIVATE joist_model PkgConfig::fuse absl::strings absl::time yaml-cpp::yaml-cpp)
target_compile_definitions(joist_mount PRIVATE FUSE_USE_VERSION=318)
