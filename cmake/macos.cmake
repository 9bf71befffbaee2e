# Compiles for macOS 13.3 or later on Apple's processors, with Zig's clang and libc++. The compilers
# are scripts that tools/release/environments.sh writes, since CMake takes no arguments for `ar`.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER $ENV{OARLOCK_TOOLCHAIN}/bin/zig-cc)
set(CMAKE_CXX_COMPILER $ENV{OARLOCK_TOOLCHAIN}/bin/zig-c++)
set(CMAKE_AR $ENV{OARLOCK_TOOLCHAIN}/bin/zig-ar)
set(CMAKE_RANLIB $ENV{OARLOCK_TOOLCHAIN}/bin/zig-ranlib)
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)

# Zig cannot edit a linked file, so each is linked as it will be installed, and stays unstripped.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_NAME_TOOL false)
set(CMAKE_STRIP true)
