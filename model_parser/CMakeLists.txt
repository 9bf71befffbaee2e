oarlock_layer(oarlock_parser fmt::fmt)
