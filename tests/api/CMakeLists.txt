oarlock_test(api oarlock_paddle_api oarlock_inference_c_api oarlock_test_networks)
target_include_directories(api_test PRIVATE ${PROJECT_SOURCE_DIR}/include/oarlock/paddle_lite)

add_subdirectory(release_0.1)

if(OARLOCK_BUILD_EXAMPLES)
  set(digits ${PROJECT_SOURCE_DIR}/models/digits)
  foreach(example classify_cpp classify_c classify_paddle_lite classify_paddle_inference
                  classify_paddle_inference_c)
    add_test(NAME ${example} COMMAND ${example} ${digits}/digits.nb ${digits}/sample.png)
    set_tests_properties(${example} PROPERTIES PASS_REGULAR_EXPRESSION "^class 3, score (0\\.9|1)")
  endforeach()
  add_test(NAME list_ops COMMAND list_ops ${digits}/digits.pdmodel)
  set_tests_properties(list_ops PROPERTIES PASS_REGULAR_EXPRESSION "\nconv2d, strides 2 2\n")
endif()

add_executable(own_libraries_app own_libraries/app.cc)
target_link_libraries(own_libraries_app PRIVATE Oarlock::oarlock)
set_target_properties(own_libraries_app PROPERTIES
  ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME own_libraries
  COMMAND own_libraries_app ${PROJECT_SOURCE_DIR}/models/digits/digits.pdmodel)
set_tests_properties(own_libraries PROPERTIES
  ENVIRONMENT OARLOCK_LOG=info PASS_REGULAR_EXPRESSION "oarlock: info: .*planned")
