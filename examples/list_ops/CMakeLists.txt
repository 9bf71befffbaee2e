# Builds as part of Oarlock, or alone against an installed one.
cmake_minimum_required(VERSION 3.22)
project(ListOps LANGUAGES CXX)

if(NOT TARGET Oarlock::model_parser)
  find_package(Oarlock 0.1 REQUIRED)
endif()

add_executable(list_ops list_ops.cc)
target_link_libraries(list_ops PRIVATE Oarlock::model_parser)
