joist_test(portable joist_portable joist_core)
