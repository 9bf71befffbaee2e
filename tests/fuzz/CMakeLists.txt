oarlock_test(fuzz oarlock_api)
target_sources(fuzz_test PRIVATE ../recorded/pack.cc)

option(OARLOCK_BUILD_FUZZERS "Build the libFuzzer targets; tools/fuzz.sh sets this" OFF)
if(NOT OARLOCK_BUILD_FUZZERS)
  return()
endif()

add_library(oarlock_fuzz STATIC exercise.cc mutate.cc unpack.cc)
oarlock_configure(oarlock_fuzz)
target_link_libraries(oarlock_fuzz PUBLIC oarlock_api)

add_executable(make_seeds targets/make_seeds.cc ../model_parser/samples.cc ../recorded/pack.cc)
oarlock_configure(make_seeds)
target_link_libraries(make_seeds PRIVATE oarlock_fuzz oarlock_schema)

function(oarlock_fuzzer name source library)
  add_executable(${name}_fuzzer targets/${source})
  oarlock_configure(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${library})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

foreach(formats nb pb pir)
  oarlock_fuzzer(${formats} reader_fuzzer.cc oarlock_fuzz)
  target_compile_definitions(${formats}_fuzzer PRIVATE FUZZ_FORMATS="${formats}")
endforeach()
oarlock_fuzzer(graph graph_fuzzer.cc oarlock_fuzz)
oarlock_fuzzer(npy npy_fuzzer.cc oarlock_cli)
