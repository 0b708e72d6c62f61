pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3>=3.18)
find_package(absl CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
joist_library(mount USES joist_storage
  PRIVATE joist_model PkgConfig::fuse absl::strings absl::time yaml-cpp::yaml-cpp)
# Lets any program be started again as the server of a ScopedMount.
target_link_options(joist_mount INTERFACE LINKER:--wrap=main)
target_compile_definitions(joist_mount PRIVATE FUSE_USE_VERSION=318)
