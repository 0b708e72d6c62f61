joist_program(draw_samples SOURCES draw_samples.cc FOLDER examples USES joist_image joist_storage)
