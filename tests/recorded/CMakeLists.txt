oarlock_test(recorded oarlock_api)
