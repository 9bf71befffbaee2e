add_executable(benchmark_worker worker.cc fma_peak.cc read_speed.cc server.cc unquantized.cc)
oarlock_configure(benchmark_worker)
target_link_libraries(benchmark_worker PRIVATE oarlock_api hwy::hwy)
