# Compiles for 32-bit ARM Linux with Debian's g++, for a core with NEON and fused multiply-add, such
# as the Cortex-A7 of a Raspberry Pi 2.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
# Not in CMAKE_CXX_FLAGS_INIT, so that a build that sets its own flags keeps them.
set(CMAKE_C_COMPILER arm-linux-gnueabihf-gcc -mfpu=neon-vfpv4 -mfp16-format=ieee)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++ -mfpu=neon-vfpv4 -mfp16-format=ieee)
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)
# The C library lies there.
list(APPEND CMAKE_FIND_ROOT_PATH /usr/arm-linux-gnueabihf)
