oarlock_test(core oarlock_core)
