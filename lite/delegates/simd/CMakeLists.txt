find_package(hwy REQUIRED)

oarlock_layer(oarlock_simd oarlock_runtime hwy::hwy)
# The kernels keep vectors in arrays, which rules out the targets whose vectors have no fixed size.
# The other targets left out differ from one that is kept only in instructions that go unused.
target_compile_definitions(oarlock_simd PUBLIC
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
