oarlock_layer(oarlock_ops oarlock_ir)
