joist_test(io joist_io joist_launch)
