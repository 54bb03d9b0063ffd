fanfold_layer(runtime USES ir fusion jit net tasks tasks)
