oarlock_layer(oarlock_runtime oarlock_ops spdlog::spdlog)
