find_package(CLI11 CONFIG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX expansion_service_command)
joist_program(joist SOURCES ${sources}
  USES joist_components joist_dataset joist_io joist_launch joist_ml joist_mount joist_rows
    joist_workflow joist_yaml CLI11::CLI11)
target_compile_options(joist PRIVATE -Og)  # Nothing here is hot, and CLI11 is slow to optimise.

joist_module(joist parquet PARTS joist_formats "/(arrow|parquet)_[^/]*$")
joist_module(joist clusters SOURCES expansion_service_command.cc PARTS
  joist_beam_messages .
  joist_portable .
  joist_dataflow "/(job_message|job_settings|runner|service|submission)\\.cc"
  joist_launch "/(clusters|worker_main)\\.cc")
