cmake_minimum_required(VERSION 3.22)
project(GapDelegate LANGUAGES C)

if(NOT TARGET Oarlock::headers)
  find_package(Oarlock REQUIRED)
endif()

add_library(gap_delegate MODULE gap_delegate.c)
target_link_libraries(gap_delegate PRIVATE Oarlock::headers)
set_target_properties(gap_delegate PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
