fanfold_layer(sched USES base)
