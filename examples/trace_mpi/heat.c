/* Heat spreading along a rod that is split between MPI ranks, with a trace of where each rank's time goes.
 * usage: heat [STEPS]      (0 runs until it is killed) */
#include <fanfold/trace.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { cells = 100000, steps_per_line = 100 };

/* Each has one more cell at either end, for the neighbour's. */
static double rod[cells + 2], next[cells + 2];

/* Returns the sum of the squared changes. */
static double diffuse(void) {
  double change = 0;
  for (int i = 1; i <= cells; ++i) {
    next[i] = rod[i] + 0.25 * (rod[i - 1] - 2 * rod[i] + rod[i + 1]);
    change += (next[i] - rod[i]) * (next[i] - rod[i]);
  }
  memcpy(rod + 1, next + 1, cells * sizeof(double));
  return change;
}

static void swap_ends(int rank, int ranks) {
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  MPI_Sendrecv(&rod[1], 1, MPI_DOUBLE, left, 0, &rod[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(&rod[cells], 1, MPI_DOUBLE, right, 0, &rod[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  char* rest = "";
  const long steps = argc > 1 ? strtol(argv[1], &rest, 10) : 1000;
  if (argc > 2 || *rest != '\0' || steps < 0) {
    fprintf(stderr, "usage: %s [STEPS]\n", argv[0]);
    return 2;
  }

  const fanfold_trace_name start_up = fanfold_trace_define("start-up", 0, NULL);
  const fanfold_trace_name compute = fanfold_trace_define("compute", 0, "cells");
  const fanfold_trace_name halo = fanfold_trace_define("halo", FANFOLD_TRACE_WAITING, NULL);
  const fanfold_trace_name reduce = fanfold_trace_define("reduce", FANFOLD_TRACE_WAITING, NULL);
  const fanfold_trace_name steps_done = fanfold_trace_define("steps done", 0, NULL);
  fanfold_trace_thread_role("model");

  int rank, ranks;
  fanfold_trace_begin(start_up, 0);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 1; i <= cells; ++i) rod[i] = 20 + 10 * rank;
  fanfold_trace_end(start_up, 0);

  for (long step = 1; steps == 0 || step <= steps; ++step) {
    fanfold_trace_begin(halo, step);
    swap_ends(rank, ranks);
    fanfold_trace_end(halo, step);

    fanfold_trace_begin(compute, step);
    double change = diffuse();
    fanfold_trace_end(compute, cells);

    fanfold_trace_begin(reduce, step);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    fanfold_trace_end(reduce, step);

    fanfold_trace_counter(steps_done, step);
    if (rank == 0 && step % steps_per_line == 0) {
      printf("step %ld: change %g\n", step, change);
      fflush(stdout);
    }
  }
  MPI_Finalize();
  return 0;
}
