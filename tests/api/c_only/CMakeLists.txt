# A project that knows nothing of C++, for tools/dev/check_install.sh.
cmake_minimum_required(VERSION 3.22)
project(COnly LANGUAGES C)

find_package(Oarlock REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
add_executable(classify_c ../classify/classify.c ../classify/picture.c)
target_include_directories(classify_c SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(classify_c PRIVATE Oarlock::oarlock)
