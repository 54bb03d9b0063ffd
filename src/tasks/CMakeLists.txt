fanfold_layer(tasks USES net)
