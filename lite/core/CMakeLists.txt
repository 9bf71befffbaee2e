oarlock_layer(oarlock_core oarlock_parser Threads::Threads)
# See log.cc.
target_link_libraries(oarlock_core PRIVATE $<BUILD_INTERFACE:spdlog::spdlog_header_only>)
