joist_program(survey_jobs SOURCES jobs.cc FOLDER bench USES joist_launch joist_io joist_ml)
