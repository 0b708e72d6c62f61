joist_program(evaluate_expressions SOURCES evaluate_expressions.cc FOLDER tests USES joist_expr)
joist_program(render_template SOURCES render_template.cc FOLDER tests USES joist_yaml)
