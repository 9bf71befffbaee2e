oarlock_layer(oarlock_ops oarlock_ir)

# Eigen is only headers, so whoever links this layer does not need it.
find_package(Eigen3 REQUIRED NO_MODULE)
target_include_directories(oarlock_ops SYSTEM PRIVATE
  $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
