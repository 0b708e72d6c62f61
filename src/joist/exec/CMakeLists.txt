joist_library(exec USES joist_model PRIVATE joist_storage)
