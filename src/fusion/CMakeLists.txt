fanfold_layer(fusion USES ir)
