/* A runner of fanfold/ensemble.h that spans the ranks of an MPI communicator. This header is compiled with your MPI, so
 * that the library depends on none. It calls MPI only on the thread that called it. */
#ifndef FANFOLD_ENSEMBLE_MPI_H
#define FANFOLD_ENSEMBLE_MPI_H

#include <mpi.h>
#include <poll.h>
#include <stdlib.h>

#include "fanfold/ensemble.h"

/* Ranks wait here between tasks. After 20 ms they sleep, since MPI would spin on cores that others may need. */
static inline int fanfold_mpi_broadcast(void* context, void* words, int64_t count) {
  const double began = MPI_Wtime();
  MPI_Request request;
  int is_done = 0;
  int status = MPI_Ibcast(words, (int)count, MPI_INT64_T, 0, *(MPI_Comm*)context, &request);
  while (status == MPI_SUCCESS && !is_done) {
    if (MPI_Wtime() - began > 0.02) poll(NULL, 0, 1);
    status = MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  }
  return status;
}

/* MPI counts with int. On rank 0, `*narrowed` gets the counts and `*narrowed + *ranks` the starts. */
static inline int fanfold_mpi_narrow(MPI_Comm comm, const int64_t* counts, const int64_t* starts, int** narrowed,
                                     int* ranks) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, ranks);
  *narrowed = (int*)calloc(2 * (size_t)*ranks, sizeof(int));
  if (*narrowed == NULL) return MPI_ERR_NO_MEM;
  for (int i = 0; rank == 0 && i < *ranks; ++i) {
    (*narrowed)[i] = (int)counts[i];
    (*narrowed)[*ranks + i] = (int)starts[i];
  }
  return MPI_SUCCESS;
}

static inline int fanfold_mpi_scatter(void* context, const void* whole, const int64_t* counts, const int64_t* starts,
                                      void* part, int64_t count) {
  MPI_Comm comm = *(MPI_Comm*)context;
  int* narrowed;
  int ranks;
  int status = fanfold_mpi_narrow(comm, counts, starts, &narrowed, &ranks);
  if (status != MPI_SUCCESS) return status;
  status = MPI_Scatterv(whole, narrowed, narrowed + ranks, MPI_INT64_T, part, (int)count, MPI_INT64_T, 0, comm);
  free(narrowed);
  return status;
}

static inline int fanfold_mpi_gather(void* context, const void* part, int64_t count, void* whole, const int64_t* counts,
                                     const int64_t* starts) {
  MPI_Comm comm = *(MPI_Comm*)context;
  int* narrowed;
  int ranks;
  int status = fanfold_mpi_narrow(comm, counts, starts, &narrowed, &ranks);
  if (status != MPI_SUCCESS) return status;
  status = MPI_Gatherv(part, (int)count, MPI_INT64_T, whole, narrowed, narrowed + ranks, MPI_INT64_T, 0, comm);
  free(narrowed);
  return status;
}

/* fanfold_ensemble_run, for all ranks of `comm` to call. This one holds `slice_size` values from `slice_start`. */
static inline int fanfold_ensemble_run_mpi(const char* job_file, const fanfold_model* model, MPI_Comm comm,
                                           int64_t slice_start, int64_t slice_size) {
  int rank;
  int ranks;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const fanfold_team team = {rank,
                             ranks,
                             slice_start,
                             slice_size,
                             (void*)&comm,
                             fanfold_mpi_broadcast,
                             fanfold_mpi_scatter,
                             fanfold_mpi_gather};
  return fanfold_ensemble_run(job_file, model, &team);
}

#endif
