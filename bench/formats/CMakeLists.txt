joist_program(formats_rate SOURCES rate.cc FOLDER bench USES joist_formats)
