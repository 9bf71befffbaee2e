set(OARLOCK_XNNPACK AUTO CACHE STRING "Build the XNNPACK delegate: ON, OFF, or AUTO if it is found")
if(NOT OARLOCK_XNNPACK)
  return()
endif()

find_path(XNNPACK_INCLUDE_DIR xnnpack.h)
find_path(PTHREADPOOL_INCLUDE_DIR pthreadpool.h)
find_library(XNNPACK_LIBRARY XNNPACK)
find_library(PTHREADPOOL_LIBRARY pthreadpool)
if(XNNPACK_INCLUDE_DIR AND PTHREADPOOL_INCLUDE_DIR AND XNNPACK_LIBRARY AND PTHREADPOOL_LIBRARY)
  # XNNPACK has no version number, and its operator interface keeps changing.
  set(call_2022 "xnn_create_fully_connected_nc_f32(0, 0, 0, 0, 0, 0, 0, 0, XNN_FLAG_YIELD_WORKERS, 0)")
  set(call_2024 "xnn_create_fully_connected_nc_f32(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0) +
    xnn_create_resize_bilinear2d_nhwc_f32(0, 0, XNN_FLAG_YIELD_WORKERS, 0) +
    xnn_create_reduce_nd(xnn_reduce_mean, xnn_datatype_fp32, 0, 0, 0, 0) +
    xnn_create_unary_elementwise_nc(xnn_unary_abs, 0, 0, 0, 0, 0, 0, 0)")
  foreach(year 2022 2024)
    set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe_${year})
    file(WRITE ${probe}.c "#include <xnnpack.h>\nint main(void) { return ${call_${year}}; }")
    try_compile(XNNPACK_USABLE ${probe} ${probe}.c
      CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${XNNPACK_INCLUDE_DIR};${PTHREADPOOL_INCLUDE_DIR}"
      LINK_LIBRARIES ${XNNPACK_LIBRARY} ${PTHREADPOOL_LIBRARY})
    if(XNNPACK_USABLE)
      set(xnnpack_year ${year})
      break()
    endif()
  endforeach()
endif()
if(NOT xnnpack_year)
  set(why "XNNPACK of early 2022 or late 2024, as in libxnnpack-dev of Debian 12 or 13, and pthreadpool")
  if(NOT OARLOCK_XNNPACK STREQUAL "AUTO")
    message(FATAL_ERROR "OARLOCK_XNNPACK needs ${why}")
  endif()
  message(STATUS "The XNNPACK delegate is left out: it needs ${why}")
  return()
endif()

oarlock_layer(oarlock_xnnpack oarlock_delegates_common ${XNNPACK_LIBRARY} ${PTHREADPOOL_LIBRARY})
target_compile_definitions(oarlock_xnnpack PRIVATE OARLOCK_XNNPACK_YEAR=${xnnpack_year})
target_include_directories(oarlock_xnnpack SYSTEM PRIVATE
  ${XNNPACK_INCLUDE_DIR} ${PTHREADPOOL_INCLUDE_DIR})
