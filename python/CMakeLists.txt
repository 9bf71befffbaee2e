find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# The module holds the whole library, so the package needs no liboarlock.
file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
oarlock_configure(_native)
target_link_libraries(_native PRIVATE oarlock_api)
# Exporting nothing else keeps it apart from PaddlePaddle's own fmt and protobuf in one process.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION oarlock)
endif()
