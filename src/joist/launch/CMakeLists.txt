joist_library(launch USES joist_core PRIVATE joist_dataflow joist_embedded)
