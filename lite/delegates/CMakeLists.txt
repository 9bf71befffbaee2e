find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc external/*.cc)
add_library(oarlock_delegates STATIC ${sources})
oarlock_configure(oarlock_delegates)
target_link_libraries(oarlock_delegates PUBLIC oarlock_runtime ${CMAKE_DL_LIBS}
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/simd/CMakeLists.txt)
  add_subdirectory(simd)
  target_link_libraries(oarlock_delegates PUBLIC oarlock_simd)
  target_compile_definitions(oarlock_delegates PRIVATE OARLOCK_HAVE_SIMD)
endif()
