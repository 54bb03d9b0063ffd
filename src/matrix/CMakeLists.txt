fanfold_layer(matrix USES base)
