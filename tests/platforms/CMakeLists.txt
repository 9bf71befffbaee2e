# The apps that tools/release/check.sh builds against an installed Oarlock and runs.
cmake_minimum_required(VERSION 3.22)
project(PlatformChecks LANGUAGES C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wno-psabi) # g++ for ARMv7 warns of changes that it made in 2017.

find_package(Oarlock 0.1 REQUIRED)
find_package(Threads REQUIRED)
foreach(example classify gap_delegate list_ops)
  add_subdirectory(../../examples/${example} ${example})
endforeach()

add_executable(use_library use_library.cc)
target_link_libraries(use_library PRIVATE Oarlock::oarlock Threads::Threads)
