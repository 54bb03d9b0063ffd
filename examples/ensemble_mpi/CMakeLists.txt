find_library(MPI_C_LIBRARY mpi REQUIRED)
find_path(MPI_C_HEADERS mpi.h REQUIRED)

add_executable(ensemble_mpi dye.c)
target_include_directories(ensemble_mpi SYSTEM PRIVATE ${MPI_C_HEADERS})
target_link_libraries(ensemble_mpi PRIVATE ensemble_library ${MPI_C_LIBRARY} m)
target_compile_options(ensemble_mpi PRIVATE -O2)
