# These need a driver, so tools/dev/check_vulkan.sh runs them, with the validation layers.
if(TARGET oarlock_vulkan_headers)
  oarlock_test(vulkan oarlock_test_layers oarlock_test_pack oarlock_test_networks
    oarlock_vulkan_headers)
  set_tests_properties(vulkan PROPERTIES DISABLED ON)
endif()
