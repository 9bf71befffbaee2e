# Paddle Inference's two libraries, under the file names that its apps and wrappers ask for.
set(compat ${PROJECT_SOURCE_DIR}/lite/api/compat)

oarlock_library(oarlock_paddle_inference paddle_inference
  LAYERS oarlock_inference_api LINK oarlock EXPORTS ${compat}/paddle_inference/exports.map)
set_property(TARGET oarlock_paddle_inference APPEND PROPERTY INSTALL_RPATH ${oarlock_own_folder})

# It holds all of Oarlock, so that this one file can take the place of Paddle's.
oarlock_walk(oarlock_inference_c_api c_layers c_dependencies)
oarlock_library(oarlock_paddle_inference_c paddle_inference_c
  LAYERS ${c_layers} LINK ${c_dependencies} EXPORTS ${compat}/paddle_inference_c/exports.map)

foreach(name paddle_inference paddle_inference_c)
  set(target oarlock_${name})
  set_property(TARGET ${target} PROPERTY OUTPUT_NAME ${name})
  # Paddle's files have no version in their names, and on Windows no prefix.
  set_property(TARGET ${target} PROPERTY VERSION)
  set_property(TARGET ${target} PROPERTY SOVERSION)
  if(WIN32 AND BUILD_SHARED_LIBS)
    set_property(TARGET ${target} PROPERTY PREFIX "")
  endif()
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/oarlock/${name}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/oarlock/${name}>)
  if(NOT BUILD_SHARED_LIBS)
    target_compile_definitions(${target} INTERFACE OARLOCK_INFERENCE_STATIC)
  endif()
  if(OARLOCK_INSTALL)
    install(TARGETS ${target} EXPORT OarlockTargets)
  endif()
endforeach()

# The folders of Paddle's own archives, for apps whose builds name them. They are installed only on
# request: cmake --install build --component paddle_inference --prefix FOLDER
if(OARLOCK_INSTALL AND BUILD_SHARED_LIBS)
  set(on_request COMPONENT paddle_inference EXCLUDE_FROM_ALL)
  install(TARGETS oarlock oarlock_paddle_inference oarlock_paddle_inference_c
    DESTINATION paddle/lib ${on_request})
  install(DIRECTORY include/oarlock/paddle_inference/ include/oarlock/paddle_inference_c/
    DESTINATION paddle/include ${on_request})
endif()
