fanfold_layer(ir USES matrix)
