cmake_minimum_required(VERSION 3.28)
project(joist VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(JOIST_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/links.cmake)
include(cmake/modules.cmake)
include(cmake/targets.cmake)

# Lowest layer first: a folder may use only those before it.
foreach(folder
    base model image storage exec formats expr workflow mount embedded portable
    transforms/core transforms/io transforms/text transforms/image transforms/dataset
    transforms/rows transforms/ml transforms/components
    yaml dataflow launch cli)
  add_subdirectory(src/joist/${folder})
endforeach()

include(cmake/install.cmake)

enable_testing()
find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
file(GLOB_RECURSE programs CONFIGURE_DEPENDS
  examples/CMakeLists.txt bench/CMakeLists.txt tests/CMakeLists.txt)
foreach(list_file ${programs})
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
