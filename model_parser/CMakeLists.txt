find_package(nlohmann_json REQUIRED)
# Only its header is needed.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

oarlock_layer(oarlock_parser fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(oarlock_parser PRIVATE LibArchive::LibArchive ZLIB::ZLIB
  $<BUILD_INTERFACE:oarlock_schema> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(oarlock_parser SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
