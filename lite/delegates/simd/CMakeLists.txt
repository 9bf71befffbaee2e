find_package(hwy REQUIRED)

oarlock_layer(oarlock_simd oarlock_delegates_common hwy::hwy)
# The kernels keep vectors in arrays, which rules out the targets whose vectors have no fixed size.
# The other targets left out differ from one that is kept only in instructions that go unused.
set(kept HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128|HWY_SCALAR)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # HWY_NEON_WITHOUT_AES, which a Raspberry Pi 4 needs. Older Highway lacks the name and leaves the
  # bit unused.
  string(APPEND kept "|(HWY_NEON*2)")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^armv7")
  set(kept HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR)
elseif(EMSCRIPTEN)
  set(kept HWY_WASM|HWY_EMU128|HWY_SCALAR)
endif()
target_compile_definitions(oarlock_simd PUBLIC "HWY_DISABLED_TARGETS=(~(${kept}))")

# g++ parks integers in vector registers, and then has too few left for a kernel's sums.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(
    kernels/depthwise.cc kernels/gemm.cc kernels/planar_conv.cc kernels/winograd.cc
    PROPERTIES COMPILE_OPTIONS -mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec
    SKIP_PRECOMPILE_HEADERS ON)
endif()
