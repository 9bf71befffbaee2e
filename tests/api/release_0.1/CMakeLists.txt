add_executable(release_program program.c)
target_include_directories(release_program BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/tests/data/headers/0.1)
target_link_libraries(release_program PRIVATE oarlock)
set_target_properties(release_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME release_program COMMAND release_program WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# A library with sanitizers can only be loaded by a program that has them too.
if(BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT OARLOCK_SANITIZE)
  add_executable(release_symbols symbols.c)
  target_link_libraries(release_symbols PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(release_symbols PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME release_symbols
    COMMAND release_symbols $<TARGET_FILE_DIR:oarlock>/liboarlock.so.0.1)
endif()
