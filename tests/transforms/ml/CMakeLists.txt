joist_test(ml joist_ml joist_launch)
