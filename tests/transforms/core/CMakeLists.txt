joist_test(core joist_launch)
