joist_test(mount joist_mount)
