# Builds as part of Oarlock, or alone against an installed one.
cmake_minimum_required(VERSION 3.22)
project(Classify LANGUAGES C CXX)

if(NOT TARGET Oarlock::oarlock)
  find_package(Oarlock 0.1 REQUIRED)
endif()

find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
add_library(classify_picture STATIC picture.c)
target_include_directories(classify_picture SYSTEM PRIVATE ${STB_INCLUDE_DIR})

add_executable(classify_cpp classify.cc)
target_link_libraries(classify_cpp PRIVATE classify_picture Oarlock::oarlock)

add_executable(classify_c classify.c)
target_link_libraries(classify_c PRIVATE classify_picture Oarlock::oarlock)
set_target_properties(classify_c PROPERTIES C_STANDARD 99)

add_executable(classify_paddle_lite classify_paddle_lite.cc)
target_link_libraries(classify_paddle_lite PRIVATE classify_picture Oarlock::paddle_lite)
set_target_properties(classify_paddle_lite PROPERTIES CXX_STANDARD 11)

add_executable(classify_paddle_inference classify_paddle_inference.cc)
target_link_libraries(classify_paddle_inference PRIVATE classify_picture Oarlock::paddle_inference)
set_target_properties(classify_paddle_inference PROPERTIES CXX_STANDARD 11)

add_executable(classify_paddle_inference_c classify_paddle_inference.c)
target_link_libraries(classify_paddle_inference_c PRIVATE classify_picture Oarlock::paddle_inference_c)
set_target_properties(classify_paddle_inference_c PROPERTIES C_STANDARD 99)
