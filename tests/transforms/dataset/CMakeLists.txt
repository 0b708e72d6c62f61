joist_test(dataset joist_dataset joist_launch)
