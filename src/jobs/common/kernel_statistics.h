#pragma once

#include <string>

#include "jobs/common/ranks.h"

namespace fanfold::jobs {

// A line on where all ranks' kernels came from, for rank 0. All ranks call it together. It is empty where they are one
// process, whose own counts say it all.
std::string kernels_of_job(const JobRank& rank);

}  // namespace fanfold::jobs
