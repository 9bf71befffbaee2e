# What the toolchain files of tools/release share. Libraries come only from the folder that
# tools/release/libraries.sh filled, and programs such as flatc from this machine.
set(CMAKE_FIND_ROOT_PATH $ENV{OARLOCK_LIBRARIES})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
