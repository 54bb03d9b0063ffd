fanfold_layer(net USES base trace)
