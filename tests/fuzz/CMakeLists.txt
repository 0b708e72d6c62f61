# Each file of targets goes into fuzz_test, an ordinary test, and into one libFuzzer program for
# each target. Only `./dev fuzz` builds those.
set(as_clang ${PROJECT_SOURCE_DIR}/scripts/fuzz_compiler.sh)
set(source_root ${PROJECT_SOURCE_DIR}/src/joist)

function(joist_instrument target)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF
    CXX_COMPILER_LAUNCHER ${as_clang} CXX_LINKER_LAUNCHER ${as_clang})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
endfunction()

add_library(fuzz_driver OBJECT fuzz.cc programs/libfuzzer.cc)
joist_instrument(fuzz_driver)
set_target_properties(fuzz_driver PROPERTIES EXPORT_COMPILE_COMMANDS ON)  # For lint.
add_custom_target(fuzz_all)

# joist_fuzzers(FILE TARGETS name... SOURCES glob... [EXCEPT regex] USES target...)
# Only SOURCES are compiled again, with instruments. The rest comes from the ordinary libraries.
function(joist_fuzzers file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "TARGETS;SOURCES;USES")
  list(TRANSFORM arg_SOURCES PREPEND ${source_root}/)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "(${arg_EXCEPT})[^/]*$")
  endif()
  add_library(fuzzed_${file} OBJECT ${file}.cc ${sources})
  joist_instrument(fuzzed_${file})
  foreach(name IN LISTS arg_TARGETS)
    joist_program(fuzz_${name} FOLDER fuzz AS ${name} USES fuzz_driver fuzzed_${file} ${arg_USES})
    joist_instrument(fuzz_${name})
    add_dependencies(fuzz_all fuzz_${name})
  endforeach()
  set(names ${names} ${arg_TARGETS} PARENT_SCOPE)
  set(libraries ${libraries} ${arg_USES} PARENT_SCOPE)
endfunction()

pkg_check_modules(fuzz_jpeg REQUIRED IMPORTED_TARGET libjpeg)
set(names "")
set(libraries "")
joist_fuzzers(records TARGETS avro tfrecord tf_example webdataset csv json_lines
  SOURCES formats/*.cc EXCEPT "parquet|arrow|writer|table" USES joist_formats GTest::gmock)
joist_fuzzers(coders TARGETS coders
  SOURCES model/coder.cc model/schema.cc model/window_coders.cc expr/values.cc USES joist_expr)
joist_fuzzers(pictures TARGETS exif jpeg_scan jpeg_progressive image
  SOURCES image/*.cc image/*/*.cc EXCEPT "options|png_encoder|profile_cache"
  USES joist_image PkgConfig::fuzz_jpeg)
joist_fuzzers(languages TARGETS expression template yaml
  SOURCES expr/*.cc yaml/template*.cc base/yaml*.cc USES joist_yaml joist_expr)
joist_fuzzers(settings TARGETS placeholders machine_type
  SOURCES workflow/run/placeholders.cc workflow/spec/condition.cc dataflow/machine_type.cc
  USES joist_workflow joist_dataflow)

list(SORT names)
list(JOIN names " " names)
file(WRITE ${PROJECT_BINARY_DIR}/fuzz/names "${names}\n")
joist_test(fuzz ${libraries})
target_compile_definitions(fuzz_test PRIVATE "JOIST_FUZZERS=\"${names}\"")
