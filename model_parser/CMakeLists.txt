find_package(nlohmann_json REQUIRED)

oarlock_layer(oarlock_parser fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(oarlock_parser PRIVATE LibArchive::LibArchive ZLIB::ZLIB
  $<BUILD_INTERFACE:oarlock_schema> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
