# Settings that all of Oarlock's own targets share.
function(oarlock_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE ${oarlock_options})
  target_compile_definitions(${target} PRIVATE ${oarlock_definitions})
  if(OARLOCK_PRECOMPILE)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
      # g++ refuses this header of fmt 10 once a text has been formatted without it.
      target_precompile_headers(${target} PRIVATE <fmt/format.h>)
    endif()
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
  endif()
  if(OARLOCK_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${OARLOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${OARLOCK_SANITIZE})
  endif()
endfunction()

# Makes the static library `target` from the sources in and below the current folder. The remaining
# arguments are the layers and libraries that it may use.
function(oarlock_layer target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/platform/${oarlock_other_system}/[^/]*$")
  add_library(${target} STATIC ${sources})
  oarlock_configure(${target})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()
