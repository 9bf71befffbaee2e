find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc external/*.cc)
add_library(oarlock_delegates STATIC ${sources})
oarlock_configure(oarlock_delegates)
target_link_libraries(oarlock_delegates PUBLIC oarlock_runtime
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(common)

add_subdirectory(simd)
target_link_libraries(oarlock_delegates PUBLIC oarlock_simd)

add_subdirectory(vulkan)
target_link_libraries(oarlock_delegates PUBLIC oarlock_vulkan)
if(TARGET oarlock_vulkan_headers)
  target_link_libraries(oarlock_delegates PRIVATE $<BUILD_INTERFACE:oarlock_vulkan_headers>)
  set_property(SOURCE device_survey.cc PROPERTY COMPILE_DEFINITIONS OARLOCK_HAVE_VULKAN)
endif()

add_subdirectory(xnnpack)
if(TARGET oarlock_xnnpack)
  target_link_libraries(oarlock_delegates PUBLIC oarlock_xnnpack)
  target_compile_definitions(oarlock_delegates PUBLIC OARLOCK_HAVE_XNNPACK)
endif()
