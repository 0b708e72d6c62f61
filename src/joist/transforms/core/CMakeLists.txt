joist_library(core USES joist_exec)
