joist_library(io USES joist_core joist_formats)
