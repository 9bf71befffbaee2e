oarlock_test(delegates oarlock_test_graphs)

# Libraries for the tests to load. Each one's path is the macro of its name in capitals.
function(add_test_module name source)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  add_dependencies(delegates_test ${name})
  string(TOUPPER ${name} macro)
  target_compile_definitions(delegates_test PRIVATE ${macro}="$<TARGET_FILE:${name}>")
endfunction()

add_test_module(gap_module ${PROJECT_SOURCE_DIR}/examples/gap_delegate/gap_delegate.c)
add_test_module(future_module future_delegate.c)
add_test_module(foreign_module future_delegate.c oarlock_get_delegate=something_else)
