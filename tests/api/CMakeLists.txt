oarlock_test(api oarlock_paddle_api oarlock_test_networks)
target_include_directories(api_test PRIVATE ${PROJECT_SOURCE_DIR}/include/oarlock/paddle_lite)

add_subdirectory(release_0.1)

if(OARLOCK_BUILD_EXAMPLES)
  set(digits ${PROJECT_SOURCE_DIR}/models/digits)
  foreach(example classify_cpp classify_c classify_paddle_lite)
    add_test(NAME ${example} COMMAND ${example} ${digits}/digits.nb ${digits}/sample.png)
    set_tests_properties(${example} PROPERTIES PASS_REGULAR_EXPRESSION "^class 3, score (0\\.9|1)")
  endforeach()
  add_test(NAME list_ops COMMAND list_ops ${digits}/digits.pdmodel)
  set_tests_properties(list_ops PROPERTIES PASS_REGULAR_EXPRESSION "\nconv2d, strides 2 2\n")
endif()
