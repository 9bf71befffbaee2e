oarlock_layer(oarlock_pictures oarlock_core hwy::hwy)
# The same instruction sets as the simd delegate's.
target_compile_definitions(oarlock_pictures PUBLIC
  $<TARGET_PROPERTY:oarlock_simd,INTERFACE_COMPILE_DEFINITIONS>)
