foreach(name wordcount join streaming_count)
  joist_program(${name} SOURCES ${name}.cc FOLDER examples USES joist_launch joist_io)
endforeach()

pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
joist_program(sqlite_query SOURCES sqlite_query.cc FOLDER examples
  USES joist_launch joist_io PkgConfig::sqlite)
