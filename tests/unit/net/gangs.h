#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "fanfold/gang.h"
#include "net/gang/supervisor.h"

namespace fanfold::net {

struct GangShape {
  std::string transport;
  int ranks;
};

// Ranks over threads and over UCX, all within this process or, if mpirun started it, those of MPI instead.
std::vector<GangShape> gang_shapes();

GangOptions ucx_options(Rank rank, int ranks);

// Calls `as_rank` for each rank of this process with a function that runs that rank's part of a job.
using RunJob = FunctionRef<void(Supervisor::Work)>;
void in_gang(const GangShape& shape, FunctionRef<void(RunJob)> as_rank);

}  // namespace fanfold::net
