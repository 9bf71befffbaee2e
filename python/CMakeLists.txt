# scikit-build-core names that component if the wheel is for the stable ABI, as from Python 3.12.
find_package(Python 3.10 REQUIRED
  COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# The module holds the whole library and the command line, so the package has the engine only once.
# It is stripped when it is installed.
file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(_native STABLE_ABI NOSTRIP NB_SUPPRESS_WARNINGS
  ${sources} ${PROJECT_SOURCE_DIR}/tools/cli/python_main.cc)
oarlock_configure(_native)
target_link_libraries(_native PRIVATE oarlock_cli)
# Exporting nothing else keeps it apart from the fmt, zlib and C++ runtime of other modules.
oarlock_export_only(_native ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(NOT SKBUILD)
  return()
endif()
install(TARGETS _native LIBRARY DESTINATION oarlock COMPONENT python)

set(OARLOCK_LICENSES "" CACHE PATH "A folder with the licences of statically linked libraries")
if(OARLOCK_LICENSES)
  set(licenses ${SKBUILD_METADATA_DIR}/licenses)
  install(DIRECTORY ${OARLOCK_LICENSES}/ DESTINATION ${licenses} COMPONENT python)

  file(GLOB nanobind_license ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${nanobind_license} DESTINATION ${licenses}/nanobind COMPONENT python)
  # nanobind's hash table comes without a file of its licence, which is the header's first comment.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} robin_map_license)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/LICENSE "${robin_map_license}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/LICENSE DESTINATION ${licenses}/robin-map COMPONENT python)
endif()
