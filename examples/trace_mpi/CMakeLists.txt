# Open MPI's compiler wrapper and CMake's search for it are slow, and the library is all that is needed.
find_library(MPI_C_LIBRARY mpi REQUIRED)
find_path(MPI_C_HEADERS mpi.h REQUIRED)

add_executable(trace_mpi heat.c)
target_include_directories(trace_mpi SYSTEM PRIVATE ${MPI_C_HEADERS})
target_link_libraries(trace_mpi PRIVATE trace_library ${MPI_C_LIBRARY})
target_compile_options(trace_mpi PRIVATE -O2)
