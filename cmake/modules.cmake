# Parts of a program that it loads only when it needs them. See src/joist/cli/on_demand.cc.

# joist_module(PROGRAM NAME [SOURCES file...] PARTS library regex [library regex]...)
# Builds lib/libjoist_NAME.so from the sources, and from those objects of each library whose path
# matches its regex. What else it uses of Joist stays in the program, so no state exists twice.
function(joist_module program name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;PARTS")
  set(module joist_${name})
  add_library(${module} MODULE ${arg_SOURCES})
  while(arg_PARTS)
    list(POP_FRONT arg_PARTS library regex)
    get_target_property(sources ${library} SOURCES)
    list(FILTER sources INCLUDE REGEX ${regex})
    set_source_files_properties(${sources} TARGET_DIRECTORY ${library}
      PROPERTIES COMPILE_FLAGS "-fPIC -fno-semantic-interposition")
    target_sources(${module} PRIVATE $<FILTER:$<TARGET_OBJECTS:${library}>,INCLUDE,${regex}>)
  endwhile()
  get_property(shared GLOBAL PROPERTY JOIST_SHARED_LIBRARIES)
  target_link_libraries(${module} PRIVATE ${shared})  # The linker keeps those that it calls.
  target_include_directories(${module} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${module} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINKER_LANGUAGE CXX)

  # The program must hold and export those symbols, or its link fails.
  set(flags ${CMAKE_CURRENT_BINARY_DIR}/${name}.flags)
  add_custom_command(OUTPUT ${flags} DEPENDS ${module} VERBATIM
    COMMAND ${CMAKE_NM} --dynamic $<TARGET_FILE:${module}>
      | sed -n "s/.* U \\(.*5joist.*\\)/-Wl,--require-defined=\\1/p" > ${flags})
  target_sources(${program} PRIVATE ${flags})
  target_link_options(${program} PRIVATE @${flags} LINKER:--export-dynamic-symbol=*5joist*)
  set_property(TARGET ${program} APPEND PROPERTY LINK_DEPENDS ${flags})
  set_property(TARGET ${program} APPEND PROPERTY JOIST_MODULES ${module})
endfunction()
