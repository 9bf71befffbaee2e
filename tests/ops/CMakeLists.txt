oarlock_test(ops oarlock_runtime)
