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
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
    # g++ 13 warns of every loop over a span that a temporary descriptor hands out.
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>>:-Wno-dangling-reference>
    # -O3 doubles the build time; the code that needs speed is vectorised by hand.
    $<$<CONFIG:Release>:-O2>
    # A project that includes this one and names no build type still expects it to be fast.
    $<$<CONFIG:>:-O2>
    $<$<BOOL:${OARLOCK_WERROR}>:-Werror>)
  if(OARLOCK_PRECOMPILE)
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
  add_library(${target} STATIC ${sources})
  oarlock_configure(${target})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()
