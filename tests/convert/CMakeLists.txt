oarlock_test(convert oarlock_api)
target_sources(convert_test PRIVATE ../recorded/pack.cc)
