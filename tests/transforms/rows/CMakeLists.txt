joist_test(rows joist_rows joist_launch)
