joist_library(io USES joist_core joist_formats PRIVATE joist_expr)
