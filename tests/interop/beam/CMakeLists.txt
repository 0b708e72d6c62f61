joist_program(play_stream SOURCES play_stream.cc FOLDER tests USES joist_launch)
target_compile_options(play_stream PRIVATE -O0)
