joist_library(yaml USES joist_model PRIVATE joist_expr joist_rows joist_storage)
target_compile_options(joist_yaml PRIVATE -Og)  # It runs once, before the job.
