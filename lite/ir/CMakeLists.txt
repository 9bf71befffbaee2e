oarlock_layer(oarlock_ir oarlock_parser Threads::Threads)
