joist_test(storage joist_storage)
