oarlock_test(layers oarlock_runtime)
