set(OARLOCK_XNNPACK AUTO CACHE STRING "Build the XNNPACK delegate: ON, OFF, or AUTO if it is found")
if(NOT OARLOCK_XNNPACK)
  return()
endif()

find_path(XNNPACK_INCLUDE_DIR xnnpack.h)
find_path(PTHREADPOOL_INCLUDE_DIR pthreadpool.h)
find_library(XNNPACK_LIBRARY XNNPACK)
find_library(PTHREADPOOL_LIBRARY pthreadpool)
if(XNNPACK_INCLUDE_DIR AND PTHREADPOOL_INCLUDE_DIR AND XNNPACK_LIBRARY AND PTHREADPOOL_LIBRARY)
  # XNNPACK has no version number, and its operator interface changed during 2022.
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.c "#include <xnnpack.h>
    int main(void) {
      return xnn_create_fully_connected_nc_f32(0, 0, 0, 0, 0, 0, 0, 0, XNN_FLAG_YIELD_WORKERS, 0);
    }")
  try_compile(XNNPACK_USABLE ${CMAKE_CURRENT_BINARY_DIR}/probe ${CMAKE_CURRENT_BINARY_DIR}/probe.c
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${XNNPACK_INCLUDE_DIR};${PTHREADPOOL_INCLUDE_DIR}"
    LINK_LIBRARIES ${XNNPACK_LIBRARY} ${PTHREADPOOL_LIBRARY})
endif()
if(NOT XNNPACK_USABLE)
  set(why "XNNPACK of early 2022, as in Debian 12's libxnnpack-dev and libpthreadpool-dev")
  if(NOT OARLOCK_XNNPACK STREQUAL "AUTO")
    message(FATAL_ERROR "OARLOCK_XNNPACK needs ${why}")
  endif()
  message(STATUS "The XNNPACK delegate is left out: it needs ${why}")
  return()
endif()

oarlock_layer(oarlock_xnnpack oarlock_delegates_common ${XNNPACK_LIBRARY} ${PTHREADPOOL_LIBRARY})
target_include_directories(oarlock_xnnpack SYSTEM PRIVATE
  ${XNNPACK_INCLUDE_DIR} ${PTHREADPOOL_INCLUDE_DIR})
