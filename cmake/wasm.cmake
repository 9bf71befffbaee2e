# Compiles for WebAssembly with SIMD, with the Emscripten that tools/release/environments.sh installs.
include($ENV{OARLOCK_EMSCRIPTEN}/cmake/Modules/Platform/Emscripten.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)

# Code that is compiled for threads also links into a module without them, so it is compiled once.
# CMake would hand a flag in CMAKE_CXX_FLAGS to the linker too.
add_compile_options(-pthread)
set(CMAKE_C_FLAGS_INIT "-msimd128 -fwasm-exceptions -sSUPPORT_LONGJMP=wasm")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
