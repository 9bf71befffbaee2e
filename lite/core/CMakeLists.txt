oarlock_layer(oarlock_core oarlock_parser Threads::Threads spdlog::spdlog)
