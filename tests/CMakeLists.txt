find_package(Catch2 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(oarlock_test_support OBJECT ${support_sources})
oarlock_configure(oarlock_test_support)
target_link_libraries(oarlock_test_support PUBLIC Catch2::Catch2 fmt::fmt)
target_compile_definitions(oarlock_test_support PUBLIC
  OARLOCK_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
# Tests spend their time in the library, and optimising Catch2's macros is slow.
target_compile_options(oarlock_test_support PUBLIC -O0)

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

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
