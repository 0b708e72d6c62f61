joist_library(launch USES joist_core joist_storage
  PRIVATE joist_dataflow joist_embedded joist_mount joist_portable)
