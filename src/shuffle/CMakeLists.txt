fanfold_layer(shuffle USES net table)
