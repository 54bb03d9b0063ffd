# Users of libfanfold_ensemble, for tests/elastic/test_own_models.py.
find_library(MPI_C_LIBRARY mpi REQUIRED)
find_path(MPI_C_HEADERS mpi.h REQUIRED)

add_executable(ensemble_meddled meddle.c ${PROJECT_SOURCE_DIR}/examples/ensemble_mpi/dye.c)
target_include_directories(ensemble_meddled SYSTEM PRIVATE ${MPI_C_HEADERS})
target_link_libraries(ensemble_meddled PRIVATE ensemble_library ${MPI_C_LIBRARY} m)
target_link_options(ensemble_meddled PRIVATE LINKER:--wrap=fanfold_ensemble_run)
target_compile_options(ensemble_meddled PRIVATE -O2)

add_executable(ensemble_user user.cpp)
target_link_libraries(ensemble_user PRIVATE ensemble_library)
set_target_properties(ensemble_user PROPERTIES CXX_STANDARD 11)

set(modules ${PROJECT_SOURCE_DIR}/include/fanfold)
find_library(MPI_FORTRAN_LIBRARY mpi_mpifh)
if(MPI_FORTRAN_LIBRARY AND FANFOLD_GFORTRAN AND EXISTS ${MPI_C_HEADERS}/mpi.mod)
  fanfold_fortran_program(ensemble_sliced_fortran INCLUDES ${MPI_C_HEADERS}
                          SOURCES ${modules}/ensemble.f90 ${modules}/ensemble_mpi.f90 sliced.f90)
  target_link_libraries(ensemble_sliced_fortran PRIVATE ${MPI_FORTRAN_LIBRARY} ${MPI_C_LIBRARY})
endif()
