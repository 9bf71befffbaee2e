find_package(Catch2 REQUIRED)

add_subdirectory(support)

# Makes the program `name`_test from the sources in the current folder. The remaining arguments are
# the libraries under test. Tests run in the source root, so they name data files relative to it.
function(oarlock_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  oarlock_configure(${name}_test)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE oarlock_test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

foreach(suite model_parser core ir ops import passes runtime delegates delegates/simd delegates/vulkan convert
              analysis pictures quantize api cli conformance robustness/fuzz robustness/limits
              robustness/long_use)
  add_subdirectory(${suite})
endforeach()
