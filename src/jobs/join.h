#pragma once

#include "jobs/common/elastic.h"

namespace fanfold::jobs {

// join_elastic, for any of fanfold's own jobs, and sharing their kernels.
void join(const JoinSetup& setup);

}  // namespace fanfold::jobs
