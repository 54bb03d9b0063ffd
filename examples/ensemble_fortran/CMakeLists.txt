fanfold_fortran_program(ensemble_fortran SOURCES ${PROJECT_SOURCE_DIR}/include/fanfold/ensemble.f90 tracker.f90)
