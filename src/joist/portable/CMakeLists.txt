find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)

# Beam's messages are generated when the build is configured, so that lint finds them unbuilt.
set(generator ${PROJECT_SOURCE_DIR}/scripts/beam_messages.py)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator})
file(SHA256 ${generator} recipe)
if(NOT recipe STREQUAL JOIST_BEAM_MESSAGES OR NOT EXISTS ${generated}/messages.cc)
  file(MAKE_DIRECTORY ${generated})
  execute_process(COMMAND ${CMAKE_PREFIX_PATH}/bin/python ${generator} ${CMAKE_PREFIX_PATH} ${generated}
    COMMAND_ERROR_IS_FATAL ANY)
  set(JOIST_BEAM_MESSAGES ${recipe} CACHE INTERNAL "The generator that made Beam's messages")
endif()
add_library(joist_beam_messages STATIC ${generated}/messages.cc)
target_include_directories(joist_beam_messages SYSTEM PUBLIC ${generated})
target_link_libraries(joist_beam_messages PUBLIC protobuf::libprotobuf)
# Elements travel as blocks of bytes, so no time is spent in this code.
target_compile_options(joist_beam_messages PRIVATE -O0 -w)

find_package(re2 CONFIG REQUIRED)
joist_library(portable USES joist_exec PRIVATE joist_beam_messages gRPC::grpc++
  joist_formats joist_storage absl::strings re2::re2 utf8_range::utf8_validity)

# Only the files in wire/ touch each element. The others are slow to optimise, for no gain.
file(GLOB cold CONFIGURE_DEPENDS *.cc job_servers/*.cc worker/*.cc)
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS -Og)
