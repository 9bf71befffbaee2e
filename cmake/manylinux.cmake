# Compiles for any Linux with glibc 2.28, with conda-forge's g++. tools/release/environments.sh sets the
# environment that it reads. The machine's own processor is treated as a foreign one too, so that
# none of its libraries is found.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR $ENV{OARLOCK_TARGET})
set(triple ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER $ENV{OARLOCK_TOOLCHAIN}/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER $ENV{OARLOCK_TOOLCHAIN}/bin/${triple}-g++)
set(CMAKE_SYSROOT $ENV{OARLOCK_TOOLCHAIN}/${triple}/sysroot)
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)

# g++'s own specs, without the run-time search path that conda-forge adds to them.
file(GLOB specs $ENV{OARLOCK_TOOLCHAIN}/lib/gcc/${triple}/*/builtin.specs)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-specs=\"${specs}\" -static-libstdc++ -Wl,-z,relro,-z,now")
endforeach()
# The unwinder must stay shared: glibc ends a thread with that of libgcc_s, and a second copy aborts
# when it is handed the first one's frames. The arithmetic helpers, which old systems lack, are static.
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT -lgcc)
