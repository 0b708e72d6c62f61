joist_library(model USES joist_base)
