oarlock_test(import oarlock_api)
