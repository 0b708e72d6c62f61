find_package(CLI11 CONFIG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
joist_program(joist SOURCES ${sources} USES joist_components joist_ml joist_dataset joist_io joist_launch joist_workflow
  joist_mount   joist_rows joist_yaml CLI11::CLI11)
target_compile_options(joist PRIVATE -Og)  # Nothing here is hot, and CLI11 is slow to optimise.
