joist_test(base joist_base)
