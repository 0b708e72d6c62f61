joist_program(engine_jobs SOURCES engine_jobs.cc FOLDER bench USES joist_launch joist_io)
