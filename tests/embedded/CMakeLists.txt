joist_test(embedded joist_launch)
