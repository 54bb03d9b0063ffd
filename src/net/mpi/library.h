#pragma once

#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#include "net/shared_library.h"

namespace fanfold::net {

// Open MPI, whose handles are the addresses of its variables.
struct Mpi {
  SharedLibrary library{"Open MPI", "libmpi.so.40", "FANFOLD_MPI_LIBRARY"};

  MPI_Comm world = library.find<MPI_Comm>("ompi_mpi_comm_world");
  MPI_Datatype byte = library.find<MPI_Datatype>("ompi_mpi_byte");
  MPI_Errhandler return_errors = library.find<MPI_Errhandler>("ompi_mpi_errors_return");

  // NOLINTBEGIN(readability-identifier-naming): MPI's own names
  FANFOLD_LOADED(MPI_Comm_dup);
  FANFOLD_LOADED(MPI_Comm_free);
  FANFOLD_LOADED(MPI_Comm_rank);
  FANFOLD_LOADED(MPI_Comm_set_errhandler);
  FANFOLD_LOADED(MPI_Comm_size);
  FANFOLD_LOADED(MPI_Error_string);
  FANFOLD_LOADED(MPI_Finalize);
  FANFOLD_LOADED(MPI_Finalized);
  FANFOLD_LOADED(MPI_Get_count);
  FANFOLD_LOADED(MPI_Ibarrier);
  FANFOLD_LOADED(MPI_Improbe);
  FANFOLD_LOADED(MPI_Imrecv);
  FANFOLD_LOADED(MPI_Init_thread);
  FANFOLD_LOADED(MPI_Initialized);
  FANFOLD_LOADED(MPI_Isend);
  FANFOLD_LOADED(MPI_Query_thread);
  FANFOLD_LOADED(MPI_Test);
  // NOLINTEND(readability-identifier-naming)
};

// The first call sets Open MPI's variables, except those that the user has, and loads it. Throws JobError.
const Mpi& mpi();

// MPI_Finalize writes to the launcher twice in a row, and TCP would hold the second message back for 40 ms.
void hurry_launcher_connection();

}  // namespace fanfold::net
