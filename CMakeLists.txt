cmake_minimum_required(VERSION 3.22)
project(Oarlock VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Opens, inspects and runs PaddlePaddle and Paddle-Lite models")

option(OARLOCK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OARLOCK_BUILD_TOOLS "Build oarlock and model-inspect" ON)
option(OARLOCK_WERROR "Treat compiler warnings as errors" OFF)
set(OARLOCK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Layers.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# In the order of their dependencies: each may use only those before it.
foreach(layer schema model_parser lite/ir lite/ops lite/runtime lite/delegates lite/api)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${layer}/CMakeLists.txt)
    add_subdirectory(${layer})
  endif()
endforeach()

if(OARLOCK_BUILD_TOOLS AND EXISTS ${PROJECT_SOURCE_DIR}/tools/cli/CMakeLists.txt)
  add_subdirectory(tools/cli)
endif()
if(OARLOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
