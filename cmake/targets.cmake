# How Joist's libraries, programs and tests are declared.

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections)
# libstdc++ comes first. Otherwise a shared library that needs a member of std::string gets it from
# one of our object files, which brings along all that it uses: a word count would load Arrow.
add_link_options(-fuse-ld=mold LINKER:--as-needed LINKER:--gc-sections LINKER:-lstdc++)
if(JOIST_SANITIZE)
  # GCC's flow warnings misfire on instrumented code.
  add_compile_options(-fsanitize=${JOIST_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -g1 -Wno-error)
  # Abseil is linked uninstrumented, so its tables must keep their layout. It also compares function
  # pointers with null at compile time, which GCC cannot do while it checks for null.
  add_compile_options(-DNDEBUG_SANITIZER -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  add_link_options(-fsanitize=${JOIST_SANITIZE})
endif()

# joist_library(NAME [USES target...] [PRIVATE target...])
# Builds this folder's sources as joist_NAME. USES lists what its headers include.
function(joist_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(joist_${name} STATIC ${sources})
  target_include_directories(joist_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(joist_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL joist_record_links joist_${name})")
endfunction()

# joist_program(NAME SOURCES file... USES target... [FOLDER path] [AS file_name])
# Builds a program into FOLDER under the build folder.
function(joist_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER;AS" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${arg_FOLDER})
  if(arg_AS)
    set_target_properties(${name} PROPERTIES OUTPUT_NAME ${arg_AS})
  endif()
endfunction()

add_custom_target(unit_tests)
add_library(sanitized_abseil OBJECT ${PROJECT_SOURCE_DIR}/tests/sanitized_abseil.cc)
target_include_directories(sanitized_abseil SYSTEM PRIVATE ${CMAKE_PREFIX_PATH}/include)

# joist_test(NAME target...)
# Builds this folder's sources as the GoogleTest program tests/NAME_test.
function(joist_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  joist_program(${name}_test SOURCES ${sources} FOLDER tests
    USES ${ARGN} GTest::gmock GTest::gtest_main rapidcheck sanitized_abseil)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  # Tests compile three times faster unoptimised; the libraries that they call stay optimised.
  target_compile_options(${name}_test PRIVATE -O0)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "RC_PARAMS=seed=1;LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/outside_leaks.txt")
  if(DEFINED ENV{CI})
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
  endif()
endfunction()
