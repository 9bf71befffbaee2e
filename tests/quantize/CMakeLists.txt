oarlock_test(quantize oarlock_api)
