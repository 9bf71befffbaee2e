file(GLOB sources CONFIGURE_DEPENDS *.cc c/*.cc compat/*.cc)
add_library(oarlock_api STATIC ${sources})
oarlock_configure(oarlock_api)
target_link_libraries(oarlock_api PUBLIC oarlock_delegates oarlock_convert oarlock_analysis
  oarlock_pictures oarlock_quantize)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS OARLOCK_VERSION="${PROJECT_VERSION}")

add_subdirectory(compat/paddle_lite)
add_subdirectory(compat/paddle_inference)
add_subdirectory(compat/paddle_inference_c)
