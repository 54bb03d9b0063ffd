fanfold_layer(shuffle USES table)
