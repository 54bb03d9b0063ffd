fanfold_layer(jobs USES dml runtime)
