joist_library(embedded USES joist_exec)
