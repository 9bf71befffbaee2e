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

add_test_module(probe_module probe_delegate.c)
add_test_module(released_probe_module probe_delegate.c)
target_include_directories(released_probe_module BEFORE PRIVATE
  ${PROJECT_SOURCE_DIR}/tests/data/headers/0.1)

# The header as a later release might have it: every struct that may grow has grown.
set(header_path ${PROJECT_SOURCE_DIR}/include/oarlock/delegate.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header_path})
file(READ ${header_path} header)
string(REGEX REPLACE "(#define OARLOCK_DELEGATE_VERSION) [0-9]+" "\\1 1000" header "${header}")
string(REGEX REPLACE "\n(} oarlock_delegate(_value|_attribute|_node|_partition|_call)?;)"
  "\n  int32_t later;\n  void* much_later[3];\n\\1" header "${header}")
file(CONFIGURE OUTPUT later/oarlock/delegate.h CONTENT "${header}" @ONLY)

add_test_module(later_probe_module probe_delegate.c LATER_MEMBERS OLDEST_VERSION=1)
add_test_module(demanding_probe_module probe_delegate.c LATER_MEMBERS OLDEST_VERSION=999)
foreach(module later_probe_module demanding_probe_module)
  target_include_directories(${module} BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/later)
endforeach()
