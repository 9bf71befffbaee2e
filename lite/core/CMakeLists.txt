oarlock_layer(oarlock_core oarlock_parser Threads::Threads)
# See log.cc.
target_link_libraries(oarlock_core PRIVATE $<BUILD_INTERFACE:spdlog::spdlog_header_only>)
set_source_files_properties(disk_cache.cc PROPERTIES
  COMPILE_DEFINITIONS OARLOCK_VERSION="${PROJECT_VERSION}")
