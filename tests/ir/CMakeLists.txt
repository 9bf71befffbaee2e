oarlock_test(ir oarlock_ir)
