oarlock_test(limits oarlock_api oarlock_schema)
target_sources(limits_test PRIVATE ../model_parser/samples.cc)
