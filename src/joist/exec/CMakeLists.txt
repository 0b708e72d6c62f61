joist_library(exec USES joist_model)
