file(GLOB sources CONFIGURE_DEPENDS *.cc)
joist_program(model_suite SOURCES ${sources} FOLDER tests USES joist_launch)
target_compile_options(model_suite PRIVATE -O0)
