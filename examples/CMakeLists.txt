foreach(name wordcount join streaming_count)
  joist_program(${name} SOURCES ${name}.cc FOLDER examples USES joist_launch joist_io)
endforeach()
